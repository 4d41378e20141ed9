fuzzers = []
foreach group : [
  [['attr', 'codes', 'config', 'event', 'filter', 'framing', 'recording'], [query]],
  [['perf_map', 'unwind'], [parts['worker']]],
  [['history'], [parts['archiver']]],
  [['hotspot', 'python', 'v8'], [parts['reader'], code]],
]
  foreach name : group[0]
    fuzzers += executable(
      'fuzz_' + name, 'fuzz_' + name + '.c', dependencies: group[1], link_args: '-fsanitize=fuzzer',
    )
  endforeach
endforeach
alias_target('fuzzers', fuzzers)
