proto_sources += custom_target(
  input: 'openrpc.json',
  output: 'openrpc.c',
  command: [embed, 'openrpc_schema', '@INPUT@', '@OUTPUT@'],
)
install_data('openrpc.json', install_dir: get_option('datadir') / 'kperfd')
