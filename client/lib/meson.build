libkperf_sources = files('client.c', 'held.c', 'transport.c')
