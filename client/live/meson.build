kperfctl_sources += files(
  'daemon.c', 'events.c', 'fetcher.c', 'flight.c', 'launch.c', 'live.c', 'recipe.c', 'saver.c',
)
