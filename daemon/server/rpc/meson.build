server_sources += files(
  'call.c', 'connection.c', 'listener.c', 'passing.c', 'peer.c', 'requests.c',
)
