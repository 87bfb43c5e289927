sources += files(
  'collapsed_reader.c', 'jfr_backlog.c', 'jfr_chunk.c', 'jfr_origin.c', 'jfr_reader.c', 'jfr_stacks.c', 'pprof_file.c',
  'pprof_reader.c', 'saved_bytes.c', 'saved_file.c', 'saved_names.c', 'saved_profiles.c',
)
