code_sources += files('reading.c', 'runtimes.c')
subdir('go')
subdir('python')
subdir('swift')
