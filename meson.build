project('sidelight', 'c', version: '0.1.0', meson_version: '>=1.0',
        default_options: ['c_std=c11', 'buildtype=debugoptimized', 'warning_level=2', 'werror=true', 'b_pie=true'])

compiler = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE', '-DSIDELIGHT_VERSION="@0@"'.format(meson.project_version()),
  '-Wconversion', '-Wshadow', '-Wformat=2', '-Wstrict-prototypes', '-Wvla', '-Wundef', '-Wwrite-strings',
  '-Wno-missing-field-initializers',
  language: 'c',
)

subdir('agent')

subdir('src/unwind')

supcxx = run_command(compiler.cmd_array(), '-print-file-name=libsupc++.a', check: true).stdout().strip()
libraries = unwind_libraries + compiler.find_library('supc++', static: true, dirs: import('fs').parent(supcxx))
libraries += compiler.find_library('m')
foreach name : ['glib-2.0', 'gnutls', 'jansson', 'libcurl', 'libelf', 'libmicrohttpd', 'libprotobuf-c',
                'sqlite3', 'threads', 'yaml-0.1', 'zlib']
  libraries += dependency(name, include_type: 'system')
endforeach

subdir('web')
embedded = web_files + {'agent_library': agent}
foreach name, classes : {
  'probe_class': ['SidelightProbe1'],
  'spans_class': ['SidelightSpans1'],
  'otel_hooks_class': ['OtelHooks1', 'SidelightSpans1'],
  'brave_hooks_class': ['BraveHooks1', 'SidelightSpans1'],
}
  java_sources = []
  foreach class : classes
    java_sources += files('src/bytecode' / class + '.java')
  endforeach
  embedded += {name: custom_target(input: java_sources, output: classes[0] + '.class',
                                   command: [find_program('src/bytecode/compile_class.sh'), jdk_home / 'bin/javac',
                                             '@OUTPUT@', '@INPUT@'])}
endforeach
generated = []
foreach name, parts : embedded
  generated += custom_target(name, input: parts, output: name + '.c', capture: true,
                             command: [find_program('src/base/embed.sh'), name, '@INPUT@'])
endforeach
generated_headers = []
foreach path : ['exporters/proto/otlp_common', 'exporters/proto/otlp_metrics', 'exporters/proto/otlp_profiles',
                'exporters/proto/pprof', 'exporters/proto/pyroscope', 'src/store/window']
  bindings = custom_target(input: path + '.proto', output: ['@BASENAME@.pb-c.c', '@BASENAME@.pb-c.h'],
                           command: [find_program('protoc-c'),
                                     '--proto_path=@CURRENT_SOURCE_DIR@' / import('fs').parent(path),
                                     '--c_out=@OUTDIR@', '@INPUT@'])
  generated += bindings
  generated_headers += bindings[1]
endforeach

sources = unwind_sources
foreach folder : ['src/base', 'config', 'src/model', 'src/store', 'exporters/formats', 'exporters/readers',
                  'exporters/push', 'src/hotspot', 'src/attach', 'src/bytecode', 'src/probes', 'src/session',
                  'src/metrics', 'src/findings', 'src/query', 'src/daemon', 'src/http']
  subdir(folder)
endforeach
includes = include_directories('.', 'src')
hardening = ['-fstack-protector-strong']
core = static_library('core', sources, generated_headers, include_directories: includes, dependencies: libraries,
                      c_args: hardening + (get_option('fuzzers') ? ['-fsanitize=fuzzer-no-link'] : []))
bindings = static_library('bindings', generated, dependencies: libraries, c_args: ['-w'])
sidelight = declare_dependency(link_with: [core, bindings], sources: generated_headers, include_directories: includes,
                               dependencies: libraries)

subdir('src/cli')
program = executable('sidelight', 'src/main.c', commands, dependencies: sidelight,
                     c_args: hardening, link_args: ['-Wl,-z,relro,-z,now'], install: true)

subdir('packaging')

if get_option('tests')
  subdir('tests')
endif
