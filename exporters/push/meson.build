sources += files(
  'answer.c', 'destination.c', 'outbox.c', 'pusher.c', 'pyroscope.c', 'sender.c', 'spool.c', 'window_requests.c',
)
