proto_sources += files(
  'config.c', 'history.c', 'latency.c', 'parse.c', 'ring.c', 'sampling.c', 'stalls.c', 'tracing.c',
)
subdir('events')
subdir('perf')
