worker_sources += files('dictionary.c', 'entry.c', 'known_stacks.c')
