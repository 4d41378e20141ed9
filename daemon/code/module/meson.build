code_sources += files(
  'callchain.c', 'capture.c', 'excerpts.c', 'lexicon.c', 'module.c', 'remote.c', 'runtime.c',
  'space.c',
)
