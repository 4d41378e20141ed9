server_sources = []
subdir('access')
subdir('loop')
subdir('methods')
subdir('rpc')
subdir('service')
subdir('session')
