project(
  'kperfd', 'c',
  version: '0.2.0',
  license: 'MIT',
  meson_version: '>= 1.0',
  default_options: ['c_std=gnu11', 'buildtype=debugoptimized', 'warning_level=2', 'b_pie=true'],
)

compiler = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', language: 'c')
add_project_arguments(
  compiler.get_supported_arguments(
    '-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wformat=2', '-Wvla', '-Wundef',
    '-Wno-format-nonliteral', '-Wno-format-truncation',
    # Callbacks and tables have fixed shapes, and most use only a part.
    '-Wno-unused-parameter', '-Wno-missing-field-initializers',
    '-fstack-protector-strong',
  ),
  language: 'c',
)

arch = host_machine.cpu_family()
subdir('daemon/arch' / arch)

helpers_folder = get_option('libexecdir') / 'kperfd'
build_config = configuration_data()
build_config.set_quoted('KPERF_VERSION', meson.project_version())
build_config.set_quoted('KPERF_BIN_FOLDER', get_option('prefix') / get_option('bindir'))
build_config.set_quoted('KPERF_HELPERS_FROM_BIN', '..' / helpers_folder)
build_config.set_quoted('KPERF_ARCH_32BIT', arch_32bit)
configure_file(output: 'build_config.h', configuration: build_config)

includes = include_directories('.', 'include', 'daemon/arch' / arch)
json_c = dependency('json-c')
libevent = dependency('libevent_core')
libsystemd = dependency('libsystemd')
libseccomp = dependency('libseccomp')
libzstd = dependency('libzstd')
libdeflate = dependency('libdeflate')
libpcre2 = dependency('libpcre2-8')
libm = compiler.find_library('m')

subdir('proto')
subdir('daemon')
subdir('client')
subdir('systemd')
subdir('docs')
if get_option('tests')
  subdir('tests')
endif
