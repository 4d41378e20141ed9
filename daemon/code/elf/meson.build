code_sources += files(
  'cfi_check.c', 'dwarf_view.c', 'fde.c', 'image.c', 'inflate.c', 'plt.c', 'relocations.c',
  'sections.c', 'symbols.c', 'tables.c',
)
