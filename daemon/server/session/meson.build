server_sources += files(
  'archive.c', 'helper.c', 'lifecycle.c', 'memory.c', 'relay.c', 'run.c', 'session.c', 'subscription.c',
  'targets.c', 'unit.c',
)
