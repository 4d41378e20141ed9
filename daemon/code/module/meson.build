code_sources += files('callchain.c', 'capture.c', 'module.c', 'runtime.c', 'space.c')
