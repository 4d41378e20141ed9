capturer_sources += files('buffer.c', 'cadence.c', 'cores.c', 'cpus.c', 'open.c')
