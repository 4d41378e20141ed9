query_sources += files('during.c', 'log.c', 'timings.c')
