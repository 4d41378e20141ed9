server_sources += files('errand.c', 'log.c', 'notify.c', 'turn.c')
