cmocka = dependency('cmocka')
foreach source : run_command(list_sources, 'unit', check: true).stdout().split()
  name = import('fs').stem(source)
  stages = source.startswith('unit/worker/') ? [worker_stages, dependency('libunwind-ptrace')] : []
  test(name, executable(name, source, dependencies: [proto, cmocka] + stages), suite: 'unit')
endforeach

test(
  'end-to-end', find_program('/usr/bin/python3'),
  args: ['-m', 'pytest', '-q', meson.current_source_dir() / 'e2e', '-m', 'not slow'],
  env: {'KPERF_BUILD': meson.project_build_root()},
  depends: [kperfd, capturer, worker, inspector, kperfctl],
  suite: 'e2e',
  is_parallel: false,
  timeout: 900,
)

if get_option('fuzzers')
  subdir('fuzz')
endif
