reader_sources = files('serve.c')
