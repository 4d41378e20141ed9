kperfctl_sources += files(
  'arguments.c', 'destination.c', 'inspector.c', 'screen.c', 'signals.c', 'target.c', 'terminal.c',
  'writer.c',
)
