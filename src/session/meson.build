sources += files(
  'agent_link.c', 'commands.c', 'crash_brake.c', 'decoder.c', 'endpoint_counts.c', 'event_plan.c', 'governor.c',
  'heap_histogram.c', 'identity.c', 'inspection.c', 'jvm_view.c', 'label_area.c', 'lifecycle.c', 'live_heap.c',
  'lock_waits.c', 'pauses.c',
  'memory_watch.c', 'meter.c', 'open_span.c', 'open_spans.c', 'parsed_sample.c', 'sample_stacks.c', 'rates.c', 'request_profile.c', 'ring.c', 'schedule.c', 'session.c',
  'spans_advice.c', 'target.c', 'thread_dump.c', 'wall_clock.c',
)
