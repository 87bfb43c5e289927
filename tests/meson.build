shared_module('guest', 'native/guest.c', override_options: ['b_sanitize=none'], c_args: ['-g0'])
shared_module('turnstile', 'native/turnstile.c', dependencies: dependency('threads'),
              override_options: ['b_sanitize=none'])
shared_module('stepped_clock', 'native/stepped_clock.c', override_options: ['b_sanitize=none'])
shared_module('caller', 'native/caller.c', dependencies: dependency('threads'), c_args: jdk_includes,
              override_options: ['b_sanitize=none'])
shared_module('leaky', 'native/leaky.c', dependencies: dependency('threads'), c_args: jdk_includes + ['-fno-builtin'],
              link_args: ['-Wl,-z,lazy'], override_options: ['b_sanitize=none'])
shared_module('hanging_disk', 'native/hanging_disk.c', override_options: ['b_sanitize=none'])
executable('rewrite_classes', 'native/rewrite_classes.c', dependencies: sidelight)
executable('impostor', 'native/impostor.c', dependencies: dependency('threads'), override_options: ['b_sanitize=none'])
executable('strict', 'native/strict.c', override_options: ['b_sanitize=none'])
executable('record_snapshot', 'fuzz/record_snapshot.c', 'fuzz/snapshot.c', dependencies: sidelight)

foreach name : ['blobs', 'delivery', 'disk_history', 'estimate', 'findings', 'governor', 'history', 'label_area', 'layout',
                'methods', 'profile', 'settings', 'text', 'wall_clock', 'window_codec']
  executable(name + '_test', 'unit' / name + '_test.c', dependencies: sidelight)
endforeach
ring_writer = files('../agent/core/frame_buffer.c', '../agent/core/frame_buffer_sigsafe.c',
                    '../agent/core/system_sigsafe.c')
executable('live_test', 'unit/live_test.c', '../agent/events/live.c', dependencies: sidelight, c_args: jdk_includes)
executable('lock_test', 'unit/lock_test.c', '../agent/events/lock.c', dependencies: sidelight, c_args: jdk_includes)
executable('blocks_test', 'unit/blocks_test.c', '../agent/native/blocks.c', ring_writer, dependencies: sidelight,
           c_args: jdk_includes)
executable('novelty_test', 'unit/novelty_test.c', '../agent/core/novelty_sigsafe.c', ring_writer,
           dependencies: sidelight, c_args: jdk_includes)
executable('ring_test', 'unit/ring_test.c', ring_writer, dependencies: sidelight, c_args: jdk_includes)
executable('writers', '../bench/writers.c', ring_writer, dependencies: sidelight, c_args: jdk_includes)

if get_option('fuzzers')
  foreach name : ['delivery', 'frame_buffer', 'heap_histogram', 'heap_paths', 'history', 'jvm_text', 'modules',
                  'request', 'rewriter', 'saved_profile', 'saved_recording', 'saved_stacks', 'settings', 'walker']
    shared = name.startswith('saved_') ? 'fuzz/saved_reports.c' : 'fuzz/snapshot.c'
    executable('fuzz_' + name, 'fuzz' / 'fuzz_' + name + '.c', shared, dependencies: sidelight,
               c_args: ['-fsanitize=fuzzer'], link_args: ['-fsanitize=fuzzer'])
  endforeach
endif

shared_module('empty_agent', '../bench/empty_agent.c', c_args: jdk_includes, override_options: ['b_sanitize=none'])
