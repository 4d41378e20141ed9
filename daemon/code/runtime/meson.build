code_sources += files('runtimes.c')
subdir('go')
subdir('swift')
