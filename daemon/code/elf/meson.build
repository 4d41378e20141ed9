code_sources += files(
  'cfi_check.c', 'fde.c', 'image.c', 'inflate.c', 'plt.c', 'sections.c', 'symbols.c', 'tables.c',
)
