sources += files(
  'agent_requests.c', 'attach_socket.c', 'cgroup.c', 'connection.c', 'crash.c', 'finder.c', 'hidden_finder.c',
  'launch.c', 'library.c', 'loader.c', 'process.c', 'room.c', 'usage.c',
)
