proto_sources += files(
  'buffer.c', 'descriptor.c', 'duration.c', 'error.c', 'file.c', 'memory.c', 'path.c', 'table.c', 'text.c',
)
subdir('json')
