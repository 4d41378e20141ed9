kperfctl_sources += files('outline.c', 'rows.c', 'timings.c', 'waits.c')
