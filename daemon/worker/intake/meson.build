worker_sources += files('order.c', 'ring.c')
