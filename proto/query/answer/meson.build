query_sources += files('answer.c', 'function.c', 'outline.c', 'request.c', 'source_file.c', 'spots.c')
