kperfctl_sources += files('json.c', 'table.c', 'verdict.c', 'windows.c')
