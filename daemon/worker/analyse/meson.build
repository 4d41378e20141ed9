worker_sources += files(
  'clock.c', 'descriptors.c', 'details.c', 'events.c', 'latency.c', 'pet.c', 'probes.c',
  'queue_file.c', 'queue_sources.c', 'run_state.c', 'runtimes.c', 'sample.c', 'stall.c', 'state.c',
  'thread.c',
)
