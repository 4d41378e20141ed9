# systemd looks under lib/, whatever the architecture's library folder is.
unit_folder = 'lib/systemd/system'

foreach unit : ['kperfd.service', 'kperfctl-serve.service']
  configure_file(
    input: unit + '.in',
    output: unit,
    configuration: {'bindir': get_option('prefix') / get_option('bindir')},
    install_dir: unit_folder,
  )
endforeach
install_data('kperfd.socket', install_dir: unit_folder)
install_data('kperfd.sysusers', rename: 'kperfd.conf', install_dir: 'lib/sysusers.d')
# An example only, so that installing again never overwrites the administrator's file.
install_data('kperfd.json', install_dir: get_option('datadir') / 'kperfd')
install_data(
  '../contrib/scrape/parca.yaml', '../contrib/scrape/pyroscope.alloy',
  install_dir: get_option('datadir') / 'kperfd',
)
