server_sources += files('errand.c', 'log.c', 'turn.c')
