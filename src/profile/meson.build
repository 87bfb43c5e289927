sources += files(
  'frame.c', 'history.c', 'java_names.c', 'moments.c', 'probe_set.c', 'profile.c', 'profile_type.c', 'recording.c',
  'shaping.c', 'stack.c', 'tally.c', 'thinning.c', 'window.c',
)
