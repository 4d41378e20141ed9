code_sources += files('go.c', 'table.c')
