custom_target(
  input: 'man/kperfctl.1.in',
  output: 'kperfctl.1',
  command: [find_program('../contrib/make-manual'), kperfctl, '@INPUT@'],
  capture: true,
  install: true,
  install_dir: get_option('mandir') / 'man1',
)
install_man('man/kperfd.8')
install_subdir(
  '.',
  install_dir: get_option('datadir') / 'doc' / 'kperfd',
  strip_directory: true,
  exclude_directories: ['man'],
  exclude_files: ['meson.build'],
)
install_data(
  '../contrib/completion/kperfctl.bash',
  rename: 'kperfctl',
  install_dir: get_option('datadir') / 'bash-completion' / 'completions',
)
