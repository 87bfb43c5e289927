sources += files(
  'coverage.c', 'estimate.c', 'frame.c', 'java_names.c', 'metrics.c', 'probe_set.c', 'profile.c', 'profile_type.c',
  'shaping.c', 'stack.c', 'tally.c', 'timed_samples.c', 'window.c',
)
