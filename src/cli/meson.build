commands = files(
  'agent.c', 'alarm.c', 'background.c', 'collect.c', 'collect_options.c', 'commands.c', 'dispatch.c', 'heap.c',
  'heap_objects.c', 'incidents.c', 'jvm_client.c', 'lacking_options.c', 'memory.c', 'options.c', 'output.c', 'remote.c',
  'report.c', 'reports.c', 'requests.c', 'run.c', 'serve.c', 'target_name.c', 'temporary_sidecar.c', 'trace.c',
  'waiting.c',
)
