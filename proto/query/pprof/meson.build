query_sources += files('export.c', 'pprof.c')
