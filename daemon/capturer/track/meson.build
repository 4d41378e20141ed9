capturer_sources += files('membership.c', 'sideband.c', 'tracker.c')
