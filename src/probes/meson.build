sources += files(
  'board.c', 'classes.c', 'intrinsics.c', 'patterns.c', 'prober.c',
)
