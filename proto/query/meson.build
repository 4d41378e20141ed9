proto_sources += files('calltree.c', 'changes.c', 'filter.c', 'profile.c', 'rows.c', 'rows_text.c')
subdir('latency')
subdir('stream')
