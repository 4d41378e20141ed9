code_sources += files('capture.c', 'module.c', 'space.c')
