sources += files(
  'findings.c', 'leaks.c', 'memory_limit.c', 'stalls.c', 'stretch.c', 'waiting.c', 'wording.c',
)
