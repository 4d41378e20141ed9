capturer_sources += files(
  'ask.c', 'attachment.c', 'kdebug.c', 'markers.c', 'probes.c', 'rules.c', 'sources.c', 'tracefs.c',
  'uprobes.c',
)
