code_sources += files('swift.c')
