worker_sources += files('dictionary.c', 'entry.c')
