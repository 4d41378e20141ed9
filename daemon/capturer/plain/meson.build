capturer_sources += files('backend.c', 'samples.c', 'threads.c')
