kperfctl_sources += files(
  'browser.c', 'columns.c', 'describe.c', 'filters.c', 'fit.c', 'folded.c', 'input.c', 'listing.c',
  'perf_script.c', 'preview.c', 'sink.c', 'source_files.c',
)
subdir('annotate')
subdir('diff')
subdir('latency')
subdir('page')
subdir('perfetto')
subdir('report')
subdir('stalls')
