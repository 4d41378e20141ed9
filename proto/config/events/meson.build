proto_sources += files(
  'catalog.c', 'condition.c', 'counter.c', 'explain.c', 'filter.c', 'nearest.c', 'spec.c',
  'syscalls.c', 'valgrind.c',
)
