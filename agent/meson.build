jdk_home = get_option('jdk_home')
if jdk_home == ''
  jdk_home = run_command('sh', '-c', 'dirname "$(dirname "$(readlink -f "$(command -v javac)")")"', check: true).stdout().strip()
endif

jdk_includes = ['-isystem', jdk_home / 'include', '-isystem', jdk_home / 'include/linux']

# Large-file names such as fcntl64 add nothing on these architectures, and some are newer than glibc 2.17.
agent_flags = jdk_includes + ['-fno-stack-protector', '-U_FORTIFY_SOURCE', '-U_FILE_OFFSET_BITS', '-fno-sanitize=all']
agent_flags += ['-g0', '-fno-plt']
agent_flags += compiler.get_supported_arguments(host_machine.cpu_family() == 'aarch64' ? ['-mno-outline-atomics'] : [])
agent_options = ['optimization=2', 'b_sanitize=none']

# They are compiled as one file, so that a handler can take in what it calls; see WHOLE_HANDLER. The build that has
# the fuzzers is the linter's, which needs a command for each file.
handlers = static_library(
  'handlers',
  files(
    'core/capture_sigsafe.c', 'core/frame_buffer_sigsafe.c', 'core/heap_reading_sigsafe.c', 'core/monitors_sigsafe.c',
    'core/novelty_sigsafe.c', 'core/renames_sigsafe.c', 'core/span_table_sigsafe.c', 'core/system_sigsafe.c',
    'core/thread_reading_sigsafe.c', 'core/virtual_thread_sigsafe.c',
    'events/cpu_account_sigsafe.c', 'events/cpu_sigsafe.c', 'events/perf_sigsafe.c', 'events/running_holders_sigsafe.c',
    'events/user_clock_sigsafe.c',
  ),
  include_directories: include_directories('..'),
  c_args: agent_flags + ['-fno-tree-vectorize'], # or small constants are read from a page of their own
  gnu_symbol_visibility: 'hidden',
  override_options: agent_options + ['unity=' + (get_option('fuzzers') ? 'off' : 'on'), 'unity_size=100'],
)

# With no library named and no symbol versions, one binary loads under old glibc and under musl.
agent = shared_module(
  'sidelight',
  files(
    'agent.c', 'jvm_life.c', 'jvm_worker.c', 'listener.c', 'load_options.c', 'ownership.c', 'source_table.c',
    'core/binder.c', 'core/frame_buffer.c', 'core/java_names.c', 'core/java_threads.c', 'core/libjvm.c',
    'core/other_agents.c', 'core/own_thread.c', 'core/renames.c', 'core/set_name.c', 'core/signals.c',
    'core/threads.c', 'core/java_lookup.c', 'core/unsafe_methods.c', 'core/jdk_methods.c', 'core/class_key.c',
    'events/alloc.c', 'events/cpu.c', 'events/live.c', 'events/lock.c', 'events/park.c', 'events/perf.c',
    'events/sample_distance.c', 'events/user_clock.c', 'events/wall.c', 'events/whereabouts.c',
    'events/heap_wrapper.c', 'events/exceptions.c', 'events/pauses.c', 'events/running_holders.c',
    'events/gc_calls.c',
    'locks/deadlocks.c', 'locks/holders.c', 'locks/java_thread.c', 'locks/lock_graph.c', 'locks/synchronizers.c',
    'native/blocks.c', 'native/call_counts.c', 'native/direct_buffers.c', 'native/hook_capture.c', 'native/imports.c',
    'native/nativelock.c', 'native/nativemem.c', 'native/offheap.c',
    'requests/changed_classes.c', 'requests/class_loading.c', 'requests/heap_histogram.c', 'requests/probe_calls.c',
    'requests/field_names.c', 'requests/heap_instances.c', 'requests/heap_paths.c', 'requests/path_walk.c',
    'requests/tagged_classes.c', 'requests/reply.c', 'requests/requests.c',
    'spans/endpoints.c', 'spans/root_spans.c', 'spans/slow_spans.c', 'spans/span_calls.c', 'spans/span_keys.c',
    'spans/visits.c',
    'virtual/census.c', 'virtual/churn.c', 'virtual/containers.c', 'virtual/fields.c', 'virtual/hash_sets.c',
    'virtual/unmounted.c',
  ),
  include_directories: include_directories('..'),
  c_args: agent_flags,
  link_whole: handlers,
  link_args: ['-nostdlib', '-fno-sanitize=all', '-Wl,-z,now', '-Wl,-z,nodelete', '-Wl,-z,noexecstack'],
  gnu_symbol_visibility: 'hidden',
  override_options: agent_options,
)
