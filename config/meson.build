sources += files(
  'event_choices.c', 'settings.c', 'table.c', 'values.c', 'yaml_file.c',
)
