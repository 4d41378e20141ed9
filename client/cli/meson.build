kperfctl_sources += files(
  'arguments.c', 'destination.c', 'screen.c', 'signals.c', 'target.c', 'terminal.c', 'writer.c',
)
