worker_event_sources = files(
  'calls.c', 'details.c', 'flow.c', 'instruction.c', 'operands.c', 'places.c',
)
