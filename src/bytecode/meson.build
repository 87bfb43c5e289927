sources += files(
  'class_file.c', 'constants.c', 'instructions.c', 'probe_class.c', 'rewriter.c', 'stack_map.c',
)
