kperfctl_sources += files(
  'call.c', 'commands.c', 'diff.c', 'doctor.c', 'doctor_process.c', 'dump.c', 'events.c',
  'export.c', 'help.c', 'latency.c', 'record.c', 'report.c', 'save.c', 'sessions.c', 'stalls.c',
  'stop.c', 'top.c', 'trace.c',
)
