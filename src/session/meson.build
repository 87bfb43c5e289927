sources += files(
  'crash_brake.c', 'decoder.c', 'event_plan.c', 'governor.c', 'heap_histogram.c', 'identity.c', 'inspection.c',
  'lifecycle.c', 'live_heap.c', 'meter.c', 'rates.c', 'ring.c', 'session.c', 'target.c', 'wall_clock.c',
)
