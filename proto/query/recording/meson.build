query_sources += files('loss.c', 'quality.c', 'reader.c', 'unpacker.c')
