server_sources += files('reload.c', 'settings.c', 'shutdown.c', 'standing.c')
