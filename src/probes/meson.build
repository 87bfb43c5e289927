sources += files(
  'classes.c', 'follower.c', 'intrinsics.c', 'patterns.c', 'probe_registry.c', 'prober.c', 'span_hooks.c',
)
