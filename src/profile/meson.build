sources += files(
  'coverage.c', 'cutting.c', 'estimate.c', 'frame.c', 'history.c', 'java_names.c', 'moments.c', 'probe_set.c', 'profile.c', 'profile_type.c', 'recording.c',
  'shaping.c', 'stack.c', 'tally.c', 'tap.c', 'thinning.c', 'window.c',
)
