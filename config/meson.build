sources += files(
  'events.c', 'flags.c', 'otel_variables.c', 'settings.c', 'table.c', 'values.c', 'yaml_file.c',
)
