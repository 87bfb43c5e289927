sources += files(
  'collections.c', 'daemon.c', 'exit_timer.c', 'listen.c', 'lookup.c', 'registry.c', 'supervisor.c',
  'target_choice.c',
)
