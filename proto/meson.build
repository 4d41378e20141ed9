embed = find_program('../contrib/embed')
proto_sources = []
subdir('base')
subdir('wire')
subdir('config')
proto_library = static_library(
  'proto', proto_sources,
  include_directories: includes,
  dependencies: [json_c, libseccomp],
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
proto = declare_dependency(
  link_with: proto_library,
  include_directories: includes,
  dependencies: [json_c, libm, libseccomp],
)

subdir('query')
query_needs = [proto, libzstd, libdeflate, libpcre2]
query = declare_dependency(
  link_with: static_library('query', query_sources, dependencies: query_needs),
  dependencies: query_needs,
)
