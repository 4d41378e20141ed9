code_sources += files(
  'code.c', 'cursor.c', 'expression.c', 'plain.c', 'rules.c', 'splice.c', 'step.c', 'trace.c', 'unwind.c',
  'walk.c',
)
