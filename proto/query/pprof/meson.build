query_sources += files('pprof.c')
