kperfctl_sources += files('events.c', 'export.c', 'tracks.c')
