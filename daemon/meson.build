# From the bottom up: each library uses only those before it.
subdir('ipc')
subdir('host')
subdir('code')
subdir('bpf')
subdir('server')
subdir('capturer')
subdir('worker')
subdir('archiver')
subdir('reader')
subdir('inspector')

host_needs = [proto, dependency('libcap'), dependency('threads')]
host = declare_dependency(
  link_with: static_library('host', ipc_sources, host_sources, dependencies: host_needs),
  dependencies: host_needs,
)
code_needs = [
  host, libzstd, libdeflate, dependency('libdw'), dependency('libelf'), dependency('liblzma'),
  arch_needs, compiler.find_library('iberty'),
]
code = declare_dependency(
  link_with: static_library('code', arch_sources, code_sources, dependencies: code_needs),
  # libiberty has an xmalloc() too, so ours must be in place first.
  link_whole: proto_library,
  dependencies: code_needs,
)

# Each program is a library and a main(), so that a test can put its own in that place.
parts = {}
programs = []
foreach program : [
  ['server', 'kperfd', server_sources, [host, libevent, libsystemd]],
  [
    'capturer', 'kperfd-capturer', capturer_sources,
    [host, libevent, dependency('libbpf', version: '>= 1.1'), bpf_skeletons],
  ],
  ['worker', 'kperfd-worker', worker_sources, [code, query]],
  ['archiver', 'kperfd-archiver', archiver_sources, [host, query]],
  ['reader', 'kperfd-reader', reader_sources, [host]],
  ['inspector', 'kperfd-inspector', inspector_sources, [code]],
]
  folder = program[0]
  library = static_library(folder, program[2], dependencies: program[3])
  parts += {folder: declare_dependency(link_with: library, dependencies: program[3])}
  programs += executable(
    program[1], folder / 'main.c',
    dependencies: parts[folder],
    install: true,
    install_dir: folder == 'server' ? get_option('bindir') : helpers_folder,
  )
endforeach
