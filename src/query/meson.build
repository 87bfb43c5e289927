sources += files(
  'parameters.c', 'problem.c', 'profile_request.c', 'query.c',
)
