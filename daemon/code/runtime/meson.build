subdir('go')
subdir('swift')
