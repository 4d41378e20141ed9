proto_sources += files(
  'allowance.c', 'decoder.c', 'ids.c', 'members.c', 'resolve.c', 'segment.c', 'values.c',
)
