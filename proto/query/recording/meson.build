query_sources += files('coverage.c', 'loss.c', 'quality.c', 'reader.c', 'unpacker.c')
