kperfctl_sources += files('align.c', 'document.c', 'homes.c', 'lines.c', 'mention.c', 'workspace.c')
