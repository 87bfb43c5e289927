sources += files(
  'abstract_socket.c', 'arguments.c', 'attributes.c', 'cancellation.c', 'clock.c', 'descriptor.c', 'error.c',
  'footprint.c', 'gzip.c', 'log.c', 'pacing.c', 'packing.c', 'text.c', 'units.c',
)
