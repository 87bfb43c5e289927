sources += files(
  'abstract_socket.c', 'arguments.c', 'attributes.c', 'clock.c', 'descriptor.c', 'error.c', 'footprint.c', 'log.c', 'text.c',
  'units.c',
)
