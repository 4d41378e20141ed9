proto_sources += files(
  'catalog.c', 'condition.c', 'counter.c', 'explain.c', 'filter.c', 'spec.c', 'syscalls.c',
  'valgrind.c',
)
