kperfctl_sources += files('digest.c', 'display.c', 'feed.c', 'recorder.c', 'runs.c')
