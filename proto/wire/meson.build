proto_sources += files('framing.c', 'names.c', 'stack.c')
subdir('schema')
