sources += files(
  'activity.c', 'own_code.c',
  'coverage.c', 'estimate.c', 'frame.c', 'java_names.c', 'jvm_event.c', 'label_set.c', 'memory_account.c',
  'metrics.c', 'probe_set.c',
  'profile.c', 'profile_type.c', 'request_counts.c', 'resource.c', 'shaping.c', 'slow_requests.c', 'stack.c', 'tally.c',
  'thread_state.c', 'timed_samples.c', 'trace_ids.c', 'waits.c', 'window.c',
)
