server_sources += files('debug.c', 'events.c', 'info.c', 'methods.c', 'queries.c', 'sessions.c')
