capturer_sources += files('counters.c', 'feature.c', 'lazy.c', 'pet.c', 'queues.c', 'system.c')
