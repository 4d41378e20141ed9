worker_sources = []
subdir('intake')
subdir('track')
subdir('join')
subdir('analyse')
subdir('handoff')
subdir('name')
subdir('publish')
