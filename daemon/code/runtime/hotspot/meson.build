code_sources += files(
  'age.c', 'blob.c', 'caller.c', 'hotspot.c', 'method.c', 'scopes.c', 'structs.c',
)
