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
foreach name : ['glib-2.0', 'gnutls', 'jansson', 'libcurl', 'libelf', 'libmicrohttpd', 'libprotobuf-c',
                'threads', 'yaml-0.1', 'zlib']
  libraries += dependency(name, include_type: 'system')
endforeach

probe_class = custom_target(input: 'src/bytecode/SidelightProbe1.java', output: 'SidelightProbe1.class',
                            command: [find_program('src/bytecode/compile_probe_class.sh'), jdk_home / 'bin/javac',
                                      '@INPUT@', '@OUTPUT@'])
viewer = files('web/common.js', 'web/calls.js', 'web/flame.js', 'web/tree.js', 'web/table.js', 'web/viewer.js')
embedded = {
  'agent_library': agent,
  'probe_class': probe_class,
  'web_page': files('web/page.html'),
  'web_page_script': viewer + files('web/sidecar.js', 'web/timeline.js', 'web/panels.js', 'web/page.js'),
  'web_report_script': viewer + files('web/report.js'),
  'web_style': files('web/style.css'),
  'web_svg_script': files('web/svg.js'),
}
generated = []
foreach name, parts : embedded
  generated += custom_target(name, input: parts, output: name + '.c', capture: true,
                             command: [find_program('src/base/embed.sh'), name, '@INPUT@'])
endforeach
generated_headers = []
foreach name : ['otlp_common', 'otlp_metrics', 'otlp_profiles', 'pprof', 'pyroscope']
  bindings = custom_target(input: 'exporters/proto' / name + '.proto', output: [name + '.pb-c.c', name + '.pb-c.h'],
                           command: [find_program('protoc-c'), '--proto_path=@CURRENT_SOURCE_DIR@/exporters/proto',
                                     '--c_out=@OUTDIR@', '@INPUT@'])
  generated += bindings
  generated_headers += bindings[1]
endforeach

sources = unwind_sources + files(
  'src/base/abstract_socket.c', 'src/base/attributes.c', 'src/base/clock.c', 'src/base/descriptor.c',
  'src/base/error.c', 'src/base/footprint.c', 'src/base/log.c', 'src/base/text.c', 'src/base/units.c',

  'config/event_choices.c', 'config/settings.c', 'config/table.c', 'config/values.c', 'config/yaml_file.c',

  'src/profile/frame.c', 'src/profile/history.c', 'src/profile/java_names.c', 'src/profile/moments.c',
  'src/profile/probe_set.c', 'src/profile/profile.c', 'src/profile/profile_type.c', 'src/profile/recording.c',
  'src/profile/shaping.c', 'src/profile/stack.c', 'src/profile/tally.c', 'src/profile/thinning.c',
  'src/profile/window.c',

  'src/bytecode/class_file.c', 'src/bytecode/constants.c', 'src/bytecode/instructions.c',
  'src/bytecode/probe_class.c', 'src/bytecode/rewriter.c', 'src/bytecode/stack_map.c',

  'src/hotspot/blobs.c', 'src/hotspot/code_heap.c', 'src/hotspot/hotspot.c', 'src/hotspot/layout.c',
  'src/hotspot/memory.c', 'src/hotspot/methods.c', 'src/hotspot/names.c', 'src/hotspot/perf_data.c',
  'src/hotspot/sites.c', 'src/hotspot/stubs.c', 'src/hotspot/unloading.c', 'src/hotspot/vm_facts.c',

  'src/attach/attach_socket.c', 'src/attach/connection.c', 'src/attach/crash.c', 'src/attach/errands.c',
  'src/attach/finder.c', 'src/attach/hidden_finder.c', 'src/attach/launch.c', 'src/attach/library.c',
  'src/attach/loader.c', 'src/attach/process.c', 'src/attach/usage.c',

  'src/probes/board.c', 'src/probes/classes.c', 'src/probes/intrinsics.c', 'src/probes/patterns.c',
  'src/probes/prober.c',

  'exporters/call_tree.c', 'exporters/collapsed.c', 'exporters/flat.c', 'exporters/formats.c', 'exporters/gzip.c',
  'exporters/html.c', 'exporters/jfr.c', 'exporters/jfr_types.c', 'exporters/json.c', 'exporters/method_table.c',
  'exporters/metrics.c', 'exporters/otlp_common.c', 'exporters/otlp_metrics.c', 'exporters/otlp_profiles.c',
  'exporters/packing.c', 'exporters/pprof.c', 'exporters/pprof_reader.c', 'exporters/probe_flow.c',
  'exporters/probe_table.c', 'exporters/prometheus.c', 'exporters/pyroscope.c', 'exporters/report_text.c',
  'exporters/summary.c', 'exporters/svg.c', 'exporters/traces.c', 'exporters/waits.c',

  'exporters/delivery/courier.c', 'exporters/delivery/destination.c', 'exporters/delivery/outbox.c',
  'exporters/delivery/pusher.c', 'exporters/delivery/spool.c', 'exporters/delivery/verdict.c',
  'exporters/delivery/window_requests.c',

  'src/collector/brake.c', 'src/collector/collections.c', 'src/collector/container.c', 'src/collector/digest.c',
  'src/collector/fleet.c', 'src/collector/governor.c', 'src/collector/heap_census.c', 'src/collector/identity.c',
  'src/collector/inspection.c', 'src/collector/life.c', 'src/collector/live_heap.c', 'src/collector/measures.c',
  'src/collector/meter.c', 'src/collector/query.c', 'src/collector/rates.c', 'src/collector/ring.c',
  'src/collector/session.c', 'src/collector/sources.c', 'src/collector/target.c', 'src/collector/vitals.c',
  'src/collector/wall_clock.c',

  'src/http/access.c', 'src/http/api_routes.c', 'src/http/clients.c', 'src/http/collection_routes.c',
  'src/http/exchange.c', 'src/http/heap_routes.c', 'src/http/json_reply.c', 'src/http/listen.c', 'src/http/page.c',
  'src/http/parameters.c', 'src/http/probe_routes.c', 'src/http/profile_request.c', 'src/http/profile_routes.c',
  'src/http/routes.c', 'src/http/server.c', 'src/http/tls.c',
)
includes = include_directories('.', 'src')
hardening = ['-fstack-protector-strong']
core = static_library('core', sources, generated_headers, include_directories: includes, dependencies: libraries,
                      c_args: hardening + (get_option('fuzzers') ? ['-fsanitize=fuzzer-no-link'] : []))
bindings = static_library('bindings', generated, dependencies: libraries, c_args: ['-w'])
sidelight = declare_dependency(link_with: [core, bindings], sources: generated_headers, include_directories: includes,
                               dependencies: libraries)

commands = files(
  'src/cli/agent.c', 'src/cli/collect.c', 'src/cli/commands.c', 'src/cli/heap.c', 'src/cli/main.c',
  'src/cli/options.c', 'src/cli/output.c', 'src/cli/owner.c', 'src/cli/remote.c', 'src/cli/report.c',
  'src/cli/reports.c', 'src/cli/run.c', 'src/cli/serve.c', 'src/cli/sidecar.c', 'src/cli/stand_in.c',
  'src/cli/supervisor.c', 'src/cli/target_name.c', 'src/cli/trace.c', 'src/cli/waiting.c', 'src/cli/wishes.c',
)
program = executable('sidelight', commands, dependencies: sidelight,
                     c_args: hardening, link_args: ['-Wl,-z,relro,-z,now'], install: true)

subdir('packaging')

if get_option('tests')
  subdir('tests')
endif
