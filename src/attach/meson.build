sources += files(
  'agent_requests.c', 'application.c', 'attach_socket.c', 'cgroup.c', 'connection.c', 'exit_watch.c', 'finder.c',
  'hidden_finder.c', 'java_settings.c', 'jvm_files.c', 'launch.c', 'library.c', 'loader.c', 'process.c', 'room.c',
  'usage.c',
)
libraries += dependency('minizip', include_type: 'system')
