sources += files(
  'courier.c', 'destination.c', 'outbox.c', 'pusher.c', 'spool.c', 'verdict.c', 'window_requests.c',
)
