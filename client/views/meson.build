kperfctl_sources += files(
  'browser.c', 'columns.c', 'describe.c', 'folded.c', 'input.c', 'listing.c', 'page.c',
  'page_data.c', 'perf_script.c', 'sink.c', 'stall.c',
)
subdir('latency')
subdir('perfetto')
subdir('stalls')
