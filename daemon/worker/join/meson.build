worker_sources += files('join.c', 'queue.c')
