sources += files(
  'events.c', 'flags.c', 'labels.c', 'otel_variables.c', 'settings.c', 'table.c', 'values.c', 'yaml_file.c',
)
