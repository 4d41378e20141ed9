proto_sources += files(
  'buffer.c', 'chronology.c', 'descriptor.c', 'duration.c', 'error.c', 'file.c', 'memory.c', 'moment.c',
  'nearest.c', 'path.c', 'slots.c', 'table.c', 'text.c', 'wall.c',
)
subdir('json')
