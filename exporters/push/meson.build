sources += files(
  'courier.c', 'destination.c', 'outbox.c', 'pusher.c', 'pyroscope.c', 'spool.c', 'verdict.c', 'window_requests.c',
)
