worker_event_sources = files('details.c', 'operands.c', 'places.c')
