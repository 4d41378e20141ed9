archiver_sources = files(
  'copier.c', 'extract.c', 'job.c', 'keeper.c', 'segment.c', 'sender.c', 'shelf.c', 'spool.c',
)
