code_sources += files(
  'code.c', 'function.c', 'heap.c', 'layout.c', 'maglev.c', 'positions.c', 'script.c', 'v8.c',
)
