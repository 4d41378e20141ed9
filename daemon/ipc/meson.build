ipc_sources = files('channel.c', 'save.c', 'tally.c')
