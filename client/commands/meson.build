kperfctl_sources += files(
  'annotate.c', 'call.c', 'commands.c', 'diff.c', 'doctor.c', 'dump.c', 'events.c', 'export.c',
  'help.c', 'latency.c', 'lsp.c', 'record.c', 'report.c', 'save.c', 'serve.c', 'sessions.c',
  'stalls.c', 'stop.c', 'top.c', 'trace.c',
)
