code_sources += files(
  'debug_file.c', 'declared.c', 'demangle.c', 'die.c', 'fetch.c', 'file_names.c', 'folded.c',
  'jit_dump.c', 'jit_names.c', 'kernel.c', 'namer.c', 'naming.c', 'path.c', 'perf_map.c',
  'ranges.c', 'shorten.c', 'source.c', 'spell.c', 'split.c', 'title.c',
)
