commands = files(
  'agent.c', 'collect.c', 'collect_options.c', 'commands.c', 'heap.c', 'main.c', 'options.c', 'output.c', 'owner.c',
  'remote.c', 'report.c', 'reports.c', 'run.c', 'serve.c', 'stand_in.c', 'target_name.c', 'trace.c', 'waiting.c',
)
