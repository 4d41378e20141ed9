# systemd looks under lib/, whatever the architecture's library folder is.
unit_folder = 'lib/systemd/system'

configure_file(
  input: 'kperfd.service.in',
  output: 'kperfd.service',
  configuration: {'bindir': get_option('prefix') / get_option('bindir')},
  install_dir: unit_folder,
)
install_data('kperfd.socket', install_dir: unit_folder)
install_data('kperfd.sysusers', rename: 'kperfd.conf', install_dir: 'lib/sysusers.d')
# An example only, so that installing again never overwrites the administrator's file.
install_data('kperfd.json', install_dir: get_option('datadir') / 'kperfd')
