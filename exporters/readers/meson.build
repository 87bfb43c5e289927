sources += files(
  'pprof_file.c', 'pprof_reader.c',
)
