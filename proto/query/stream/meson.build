query_sources += files('allowance.c', 'decoder.c', 'ids.c', 'members.c', 'resolve.c', 'values.c')
