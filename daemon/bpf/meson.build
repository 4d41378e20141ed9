clang = find_program('clang')
bpftool = find_program('bpftool', dirs: ['/usr/sbin'])
multiarch = run_command(compiler.cmd_array(), '-print-multiarch', check: false).stdout().strip()

skeletons = []
foreach name : ['kperf', 'symbol']
  bpf_object = custom_target(
    input: 'programs' / name + '.bpf.c',
    output: name + '.bpf.o',
    depfile: name + '.bpf.d',
    command: [
      clang, '-target', 'bpf', '-mcpu=v3', '-std=gnu11', '-O2', '-g', '-D__TARGET_ARCH_' + arch_bpf,
      '-Wall', get_option('werror') ? ['-Werror'] : [],
      '-I', meson.project_source_root(), '-I', meson.project_source_root() / 'include',
      '-I', meson.project_source_root() / 'daemon/arch' / arch,
      '-idirafter', '/usr/include' / multiarch,
      '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@',
    ],
  )
  # Linking drops the DWARF and keeps the BTF.
  bpf_linked = custom_target(
    input: bpf_object,
    output: name + '.linked.o',
    command: [bpftool, 'gen', 'object', '@OUTPUT@', '@INPUT@'],
  )
  skeletons += custom_target(
    input: bpf_linked,
    output: name + '.skel.h',
    command: [bpftool, 'gen', 'skeleton', '@INPUT@', 'name', name + '_bpf'],
    capture: true,
  )
endforeach
bpf_skeletons = declare_dependency(sources: skeletons)
