sources += files(
  'coverage.c', 'estimate.c', 'frame.c', 'java_names.c', 'jvm_event.c', 'label_set.c', 'metrics.c', 'probe_set.c',
  'profile.c', 'profile_type.c', 'resource.c', 'shaping.c', 'stack.c', 'tally.c', 'timed_samples.c', 'waits.c',
  'window.c',
)
