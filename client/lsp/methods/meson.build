kperfctl_sources += files(
  'actions.c', 'focus.c', 'functions.c', 'hover.c', 'lifecycle.c', 'marks.c', 'methods.c',
  'record.c', 'reply.c', 'request.c', 'sync.c',
)
