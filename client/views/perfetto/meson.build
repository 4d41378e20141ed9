kperfctl_sources += files('clock.c', 'events.c', 'export.c', 'tracks.c')
