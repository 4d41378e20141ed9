worker_sources += files('flight.c', 'past.c', 'save.c')
