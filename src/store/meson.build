sources += files(
  'cutting.c', 'history.c', 'merging.c', 'open_window.c', 'recording.c', 'thinning.c', 'window_decoder.c',
  'window_encoder.c',
)
