capturer_sources += files('actions.c', 'backend.c', 'descriptors.c', 'stalls.c', 'target.c', 'timers.c')
subdir('events')
subdir('sampling')
