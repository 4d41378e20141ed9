server_sources += files('access.c', 'peer.c', 'quota.c')
