subdir('lib')
libkperf = both_libraries(
  'kperf', libkperf_sources,
  dependencies: [proto],
  gnu_symbol_visibility: 'hidden',
  version: meson.project_version(),
  install: true,
)
import('pkgconfig').generate(libkperf, name: 'kperf', description: 'Client library for the kperfd profiler')
install_subdir('../include/kperf', install_dir: get_option('includedir'))

kperfctl_sources = []
subdir('cli')
subdir('live')
subdir('page')
subdir('views')
subdir('lsp')
subdir('serve')
subdir('commands')

kperfctl = executable(
  'kperfctl',
  'main.c', kperfctl_sources,
  link_with: libkperf.get_static_lib(),
  dependencies: [
    query, libevent, dependency('libevent_extra'), dependency('ncursesw'),
    meson.get_compiler('c').find_library('resolv'),
  ],
  install: true,
)
