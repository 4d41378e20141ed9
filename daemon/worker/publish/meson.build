worker_sources += files(
  'encoder.c', 'history.c', 'late_names.c', 'latency.c', 'output.c', 'profile.c', 'thread.c',
)
subdir('flight')
