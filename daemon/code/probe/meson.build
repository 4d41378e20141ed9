code_sources += files('calls.c', 'flow.c', 'places.c')
