query_sources += files(
  'allowance.c', 'decoder.c', 'ids.c', 'members.c', 'namesakes.c', 'resolve.c', 'sieve.c',
  'values.c',
)
