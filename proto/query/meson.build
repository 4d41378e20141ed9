query_sources = files(
  'buckets.c', 'calltree.c', 'changes.c', 'filter.c', 'input.c', 'profile.c', 'rows.c',
  'rows_text.c', 'symbols.c',
)
subdir('latency')
subdir('pprof')
subdir('recording')
subdir('stream')
