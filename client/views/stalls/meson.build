kperfctl_sources += files('activity.c', 'place.c', 'story.c')
