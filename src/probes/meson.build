sources += files(
  'classes.c', 'intrinsics.c', 'patterns.c', 'probe_registry.c', 'prober.c',
)
