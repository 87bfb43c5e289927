sources += files(
  'cutting.c', 'database.c', 'disk_history.c', 'disk_writer.c', 'selection.c', 'stack_count.c', 'stored_window.c',
  'history.c', 'merging.c', 'open_window.c', 'recording.c', 'thinning.c', 'window_decoder.c',
  'window_encoder.c',
)
