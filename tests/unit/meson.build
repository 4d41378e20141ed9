cmocka = dependency('cmocka')
libunwind = [dependency('libunwind-ptrace'), dependency('libunwind-generic')]
foreach group : [
  ['proto', [host, query], ['duration', 'framing', 'interruption', 'json', 'moment', 'query', 'refusal']],
  ['server', [parts['server']], ['access', 'session']],
  ['capturer', [parts['capturer']], ['cores', 'feed']],
  ['code', [parts['worker'], libunwind], ['corrupt_tables', 'naming', 'rules']],
  ['worker', [parts['worker']], ['known_stacks', 'past', 'run_state', 'stages']],
]
  foreach name : group[2]
    program = executable('test_' + name, group[0] / 'test_' + name + '.c', dependencies: [group[1], cmocka])
    test('test_' + name, program, suite: 'unit', timeout: 300, workdir: meson.project_source_root() / 'tests')
  endforeach
endforeach
