worker_sources += files('handoff.c', 'outbox.c', 'record.c')
