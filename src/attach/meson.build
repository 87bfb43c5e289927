sources += files(
  'agent_requests.c', 'attach_socket.c', 'cgroup.c', 'connection.c', 'exit_watch.c', 'finder.c', 'hidden_finder.c',
  'launch.c', 'library.c', 'loader.c', 'process.c', 'room.c', 'usage.c',
)
