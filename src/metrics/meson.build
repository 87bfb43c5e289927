sources += files(
  'container_metrics.c', 'jvm_metrics.c', 'self_metrics.c',
)
