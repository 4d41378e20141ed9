proto_sources += files('attr.c', 'fields.c', 'refusal.c')
