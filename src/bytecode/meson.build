sources += files(
  'class_file.c', 'constants.c', 'instructions.c', 'probe_class.c', 'rewriter.c', 'span_class.c',
  'stack_map.c', 'tracers.c',
)
