code_sources += files(
  'answer.c', 'calls.c', 'flow.c', 'function.c', 'match.c', 'places.c', 'usdt.c',
)
