sources += files(
  'parameters.c', 'profile_request.c',
)
