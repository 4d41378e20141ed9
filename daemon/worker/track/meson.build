worker_sources += files('track.c')
