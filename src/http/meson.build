sources += files(
  'access.c', 'api_routes.c', 'clients.c', 'collection_routes.c', 'exchange.c', 'heap_object_routes.c', 'heap_paths.c',
  'heap_routes.c', 'incident_routes.c', 'json_reply.c', 'memory_route.c', 'page.c', 'probe_routes.c',
  'profile_routes.c', 'readers.c', 'request_routes.c', 'routes.c', 'server.c', 'thread_names_route.c',
  'timeline_routes.c', 'tls.c',
)
