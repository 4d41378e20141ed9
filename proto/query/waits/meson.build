query_sources += files(
  'idle.c', 'keepsake.c', 'manner.c', 'path.c', 'stall.c', 'summary.c', 'summary_json.c',
)
