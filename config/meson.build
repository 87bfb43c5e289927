sources += files(
  'events.c', 'flags.c', 'labels.c', 'loading.c', 'otel_variables.c', 'table.c', 'values.c', 'yaml_file.c',
)
