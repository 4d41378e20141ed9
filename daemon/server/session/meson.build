server_sources += files(
  'helper.c', 'memory.c', 'relay.c', 'run.c', 'session.c', 'subscription.c', 'targets.c', 'unit.c',
)
