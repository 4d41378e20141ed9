libkperf_sources = files('client.c', 'transport.c')
