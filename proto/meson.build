embed = find_program('../contrib/embed')
proto_sources = files(
  'config/config.c', 'config/events.c', 'config/latency.c', 'config/sampling.c', 'config/waiting.c',
  'events/catalog.c', 'events/condition.c', 'events/counter.c', 'events/explain.c',
  'events/filter.c', 'events/nearest.c', 'events/spec.c', 'events/syscalls.c',
  'events/valgrind.c',
  'json/span.c', 'json/tokens.c', 'json/tree.c', 'json/write.c',
  'latency/codes.c', 'latency/figures.c', 'latency/meter.c',
  'names.c',
  'perf/attr.c', 'perf/fields.c', 'perf/refusal.c',
  'profile/calltree.c', 'profile/filter.c', 'profile/profile.c', 'profile/rows.c',
  'profile/rows_text.c',
  'rpc/framing.c',
  'stream/allowance.c', 'stream/decoder.c', 'stream/ids.c', 'stream/members.c', 'stream/resolve.c',
  'stream/segment.c', 'stream/values.c',
  'util/buffer.c', 'util/descriptor.c', 'util/duration.c', 'util/error.c', 'util/file.c',
  'util/memory.c', 'util/table.c', 'util/text.c',
)
subdir('schema')
proto_library = static_library(
  'proto', proto_sources,
  include_directories: includes,
  dependencies: [json_c, libseccomp],
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
proto = declare_dependency(link_with: proto_library, include_directories: includes, dependencies: [json_c, libm, libseccomp])
