kperfctl_sources += files('table.c', 'verdict.c', 'windows.c')
