query_sources = files(
  'amounts.c', 'buckets.c', 'calls.c', 'calltree.c', 'changes.c', 'filter.c', 'gate.c', 'input.c',
  'label.c', 'pattern.c', 'place.c', 'profile.c', 'rows.c', 'rows_text.c', 'selection.c', 'store.c',
  'switches.c', 'symbols.c',
)
subdir('answer')
subdir('events')
subdir('latency')
subdir('pprof')
subdir('recording')
subdir('stream')
subdir('waits')
