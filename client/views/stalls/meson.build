kperfctl_sources += files('activity.c', 'story.c', 'words.c')
