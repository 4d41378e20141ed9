libkperf = both_libraries(
  'kperf', 'lib/client.c', 'lib/transport.c',
  dependencies: [proto],
  gnu_symbol_visibility: 'hidden',
  version: '0.1.0',
  install: true,
)
import('pkgconfig').generate(libkperf, name: 'kperf', description: 'Client library for the kperfd profiler')
install_subdir('../include/kperf', install_dir: get_option('includedir'))

page_sources = []
if import('fs').exists('page/meson.build')
  subdir('page')
endif

kperfctl = executable(
  'kperfctl',
  run_command(list_sources, 'main.c', 'cli', 'commands', 'live', 'recording', 'views', check: true).stdout().split(),
  page_sources,
  link_with: libkperf.get_static_lib(),
  dependencies: [proto, libzstd, zlib, dependency('ncursesw')],
  install: true,
)
