server_sources += files(
  'archive.c', 'helper.c', 'lifecycle.c', 'limits.c', 'memory.c', 'relay.c', 'run.c', 'session.c',
  'subscription.c', 'targets.c', 'unit.c',
)
