query_sources += files('answer.c', 'function.c', 'outline.c', 'request.c', 'spots.c')
