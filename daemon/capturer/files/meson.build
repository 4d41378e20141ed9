capturer_sources += files('creator.c', 'jit.c', 'open.c', 'snapshot.c', 'uses.c')
