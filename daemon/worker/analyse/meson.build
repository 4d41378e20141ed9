worker_sources += files(
  'analysis.c', 'details.c', 'events.c', 'latency.c', 'pet.c', 'queue_file.c', 'queue_sources.c',
  'run_state.c', 'sample.c', 'sampling.c', 'stall.c', 'state.c',
)
