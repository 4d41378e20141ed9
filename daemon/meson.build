subdir('bpf')

link_library = static_library(
  'link', run_command(list_sources, 'link', check: true).stdout().split(),
  dependencies: [proto],
)
link = declare_dependency(link_with: link_library, dependencies: [proto])
libcap = dependency('libcap')

kperfd = executable(
  'kperfd',
  run_command(list_sources, 'main.c', 'log.c', 'access', 'methods', 'rpc', 'service', 'session', check: true).stdout().split(),
  dependencies: [link, libevent, libsystemd, libcap],
  install: true,
)

capturer = executable(
  'kperfd-capturer',
  run_command(list_sources, 'capture', check: true).stdout().split(), bpf_skeletons,
  dependencies: [link, libevent, libcap, dependency('libbpf', version: '>= 1.1')],
  install: true,
  install_dir: helpers_folder,
)

worker_dependencies = [
  link, libcap, libzstd, dependency('libdeflate'),
  dependency('libdw'), dependency('libelf'), dependency('liblzma'), compiler.find_library('Zydis'),
  dependency('libunwind-generic'), dependency('threads'), compiler.find_library('iberty'),
]
worker_sources = []
foreach source : run_command(list_sources, 'worker', check: true).stdout().split()
  if source != 'worker/main.c'
    worker_sources += source
  endif
endforeach
worker_library = static_library('worker', worker_sources, dependencies: worker_dependencies)
worker_stages = declare_dependency(link_whole: worker_library, dependencies: worker_dependencies)
worker = executable(
  'kperfd-worker', 'worker/main.c',
  dependencies: [worker_stages],
  install: true,
  install_dir: helpers_folder,
)

inspector = executable(
  'kperfd-inspector',
  run_command(list_sources, 'inspector', check: true).stdout().split(),
  'capture/maps.c', 'capture/files/locate.c', 'capture/files/root.c',
  link_with: worker_library,
  dependencies: worker_dependencies,
  install: true,
  install_dir: helpers_folder,
)
