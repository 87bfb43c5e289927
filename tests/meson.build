shared_module('guest', 'native/guest.c', override_options: ['b_sanitize=none'], c_args: ['-g0'])
executable('impostor', 'native/impostor.c', dependencies: dependency('threads'), override_options: ['b_sanitize=none'])
executable('record_snapshot', 'fuzz/record_snapshot.c', 'fuzz/snapshot.c', dependencies: sidelight)

if get_option('fuzzers')
  foreach name : ['delivery', 'frame_buffer', 'jvm_text', 'modules', 'request', 'settings', 'walker']
    executable('fuzz_' + name, 'fuzz' / 'fuzz_' + name + '.c', 'fuzz/snapshot.c', dependencies: sidelight,
               c_args: ['-fsanitize=fuzzer'], link_args: ['-fsanitize=fuzzer'])
  endforeach
endif
