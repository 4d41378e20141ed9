code_sources += files('code.c', 'layout.c', 'python.c')
