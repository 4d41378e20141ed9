cmocka = dependency('cmocka')
unit_tests = [
  'unit/test_duration.c', 'unit/test_framing.c', 'unit/test_json.c', 'unit/test_refusal.c',
  'unit/test_cores.c', 'unit/test_interruption.c',
  'unit/worker/test_corrupt_tables.c', 'unit/worker/test_naming.c', 'unit/worker/test_past.c',
  'unit/worker/test_rules.c', 'unit/worker/test_run_state.c',
]
subjects = {'test_cores': files('../daemon/capturer/perf/cores.c')}
foreach source : unit_tests
  name = import('fs').stem(source)
  stages = source.startswith('unit/worker/') ? [parts['worker'], dependency('libunwind-ptrace'), dependency('libunwind-generic')] : []
  program = executable(name, source, subjects.get(name, []), dependencies: [host, query, cmocka] + stages)
  test(name, program, suite: 'unit', timeout: 300, workdir: meson.current_source_dir())
endforeach

test(
  'end-to-end', find_program('/usr/bin/python3'),
  args: ['-m', 'pytest', '-q', meson.current_source_dir() / 'e2e', '-m', 'not slow'],
  env: {'KPERF_BUILD': meson.project_build_root()},
  depends: [programs, kperfctl],
  suite: 'e2e',
  is_parallel: false,
  timeout: 900,
)

if get_option('fuzzers')
  subdir('fuzz')
endif
