capturer_sources += files('obstacle.c', 'percpu.c', 'programs.c', 'symbol.c')
