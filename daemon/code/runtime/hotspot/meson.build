code_sources += files('blob.c', 'caller.c', 'hotspot.c', 'method.c', 'scopes.c', 'structs.c')
