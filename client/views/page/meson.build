kperfctl_sources += files('builder.c', 'clock.c', 'data.c', 'intervals.c', 'page.c', 'samples.c', 'sources.c')
