proto_sources += files('span.c', 'tokens.c', 'tree.c', 'write.c')
