server_sources += files('notify.c', 'reload.c', 'settings.c', 'shutdown.c', 'standing.c')
