fuzzers = []
foreach name : ['attr', 'codes', 'config', 'event', 'filter', 'framing', 'perf_map', 'recording', 'unwind']
  fuzzers += executable(
    'fuzz_' + name, 'fuzz_' + name + '.c',
    dependencies: name in ['perf_map', 'unwind'] ? [parts['worker']] : [query],
    link_args: '-fsanitize=fuzzer',
  )
endforeach
alias_target('fuzzers', fuzzers)
