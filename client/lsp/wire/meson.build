kperfctl_sources += files('editor.c', 'uri.c')
