server_sources += files(
  'call.c', 'connection.c', 'listener.c', 'passing.c', 'requests.c', 'serve.c',
)
