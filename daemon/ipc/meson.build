ipc_sources = files('channel.c', 'tally.c')
