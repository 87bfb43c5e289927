sources += files(
  'endpoints.c', 'parameters.c', 'problem.c', 'profile_request.c', 'query.c', 'request_filter.c',
)
