sources += files(
  'brake.c', 'collections.c', 'container.c', 'digest.c', 'fleet.c', 'governor.c', 'heap_census.c', 'identity.c',
  'inspection.c', 'life.c', 'live_heap.c', 'measures.c', 'meter.c', 'query.c', 'rates.c', 'ring.c', 'session.c',
  'sources.c', 'target.c', 'vitals.c', 'wall_clock.c',
)
