capturer_sources += files(
  'hooks.c', 'obstacle.c', 'percpu.c', 'programs.c', 'subset.c', 'symbol.c', 'types.c',
)
