worker_sources += files(
  'encoder.c', 'late_names.c', 'latency.c', 'output.c', 'profile.c', 'recent.c', 'thread.c',
)
subdir('flight')
