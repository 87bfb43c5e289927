sources += files(
  'address_space.c', 'blobs.c', 'changes.c', 'code_heap.c', 'hotspot.c', 'layout.c', 'loaded_classes.c', 'memory.c', 'methods.c',
  'names.c', 'objects.c', 'perf_data.c', 'sites.c', 'stubs.c', 'unloading.c', 'vm_facts.c',
  'residency.c', 'vm_ranges.c',
)
