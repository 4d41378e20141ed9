server_sources += files('access.c', 'quota.c')
