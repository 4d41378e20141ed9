query_sources += files('codes.c', 'figures.c', 'meter.c')
