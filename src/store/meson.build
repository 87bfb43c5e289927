sources += files(
  'cutting.c', 'history.c', 'open_window.c', 'recording.c', 'thinning.c',
)
