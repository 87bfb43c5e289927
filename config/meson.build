sources += files(
  'events.c', 'flags.c', 'idle_settings.c', 'labels.c', 'lacking_events.c', 'loading.c', 'otel_variables.c',
  'table.c', 'values.c', 'yaml_file.c',
)
