jdk_home = get_option('jdk_home')
if jdk_home == ''
  jdk_home = run_command('sh', '-c', 'dirname "$(dirname "$(readlink -f "$(command -v javac)")")"', check: true).stdout().strip()
endif

jdk_includes = ['-isystem', jdk_home / 'include', '-isystem', jdk_home / 'include/linux']

# With no library named and no symbol versions, one binary loads under old glibc and under musl.
agent = shared_module(
  'sidelight',
  files(
    # A signal finds the caches cold, and pays for each page. These come first so that they share theirs.
    'cpu_sigsafe.c', 'system_sigsafe.c', 'frame_buffer_sigsafe.c', 'capture_sigsafe.c', 'renames_sigsafe.c',
    'perf_sigsafe.c', 'jvm_worker_sigsafe.c',
    'agent.c', 'alloc.c', 'binder.c', 'changed_classes.c', 'cpu.c', 'errands.c', 'frame_buffer.c', 'heap_count.c',
    'java_threads.c', 'jvm_worker.c', 'libjvm.c', 'listener.c', 'live.c', 'load_options.c', 'lock.c', 'own_thread.c',
    'ownership.c', 'park.c', 'perf.c', 'probe_calls.c', 'renames.c', 'reply.c', 'sample_distance.c', 'signals.c',
    'threads.c', 'wall.c',
  ),
  # Large-file names such as fcntl64 add nothing on these architectures, and some are newer than glibc 2.17.
  c_args: jdk_includes + ['-fno-stack-protector', '-U_FORTIFY_SOURCE', '-U_FILE_OFFSET_BITS', '-fno-sanitize=all', '-g0']
          + compiler.get_supported_arguments(host_machine.cpu_family() == 'aarch64' ? ['-mno-outline-atomics'] : [])
          + ['-fno-plt'],
  link_args: ['-nostdlib', '-fno-sanitize=all', '-Wl,-z,now', '-Wl,-z,nodelete', '-Wl,-z,noexecstack'],
  gnu_symbol_visibility: 'hidden',
  override_options: ['optimization=2', 'b_sanitize=none'],
)
