kperfctl_sources += files('assembly.c', 'sheet.c', 'source.c')
