subdir('unit')
subdir('replay')

test(
  'end-to-end', find_program('/usr/bin/python3'),
  args: ['-m', 'pytest', '-q', meson.current_source_dir() / 'e2e', '-m', 'not slow'],
  env: {'KPERF_BUILD': meson.project_build_root()},
  depends: [programs, kperfctl, replay_tools],
  suite: 'e2e',
  is_parallel: false,
  timeout: 900,
)

if get_option('fuzzers')
  subdir('fuzz')
endif
