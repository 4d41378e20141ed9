code_sources += files(
  'debug_file.c', 'demangle.c', 'fetch.c', 'file_names.c', 'jit_names.c', 'kernel.c', 'namer.c',
  'naming.c', 'perf_map.c', 'shorten.c', 'source.c',
)
