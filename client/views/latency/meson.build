kperfctl_sources += files('log.c', 'request.c', 'screen.c', 'table.c', 'watch.c')
