install_data('completion.bash', rename: 'sidelight', install_dir: get_option('datadir') / 'bash-completion/completions')
install_data('completion.zsh', rename: '_sidelight', install_dir: get_option('datadir') / 'zsh/site-functions')

# The page takes its options from the program's help, so the program must run here.
if not meson.is_cross_build() and not get_option('fuzzers')
  custom_target(input: 'sidelight.1.in', output: 'sidelight.1', capture: true,
                command: [find_program('manual.sh'), program, '@INPUT@'],
                install: true, install_dir: get_option('mandir') / 'man1')
endif

executable('launcher', 'launcher.c', link_args: '-static-pie', build_by_default: false, override_options: 'b_pie=false',
           c_args: '-fPIE')
