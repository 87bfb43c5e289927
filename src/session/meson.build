sources += files(
  'agent_link.c', 'commands.c', 'crash_brake.c', 'decoder.c', 'event_plan.c', 'governor.c', 'heap_histogram.c',
  'identity.c', 'inspection.c', 'jvm_view.c', 'label_area.c', 'lifecycle.c', 'live_heap.c', 'meter.c', 'rates.c',
  'ring.c', 'schedule.c', 'session.c', 'target.c', 'thread_dump.c', 'wall_clock.c',
)
