proto_sources += files('framing.c', 'names.c')
subdir('schema')
