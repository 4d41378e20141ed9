capturer_sources += files('counters.c', 'lazy.c', 'pet.c', 'queues.c', 'system.c')
