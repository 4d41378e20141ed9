kperfctl_sources += files(
  'endpoint.c', 'listen.c', 'origins.c', 'placement.c', 'reactor.c', 'scrapes.c', 'source.c',
  'stretch.c', 'supply.c', 'tap.c', 'token.c', 'visits.c',
)
