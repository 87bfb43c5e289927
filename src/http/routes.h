/* routes.h: what answers each path.
 * Threads: each connection's own, so a route may wait.
 * Memory: large replies come from readers.h. At most 64 profile requests are in progress. */
#pragma once
#include "http/exchange.h"

/* Finds the route, checks the client's rights, and runs it. */
Reply routes_answer(const Request *request);

/* rest is the path after the route's own part. */
typedef Reply Route(const Request *request, const char *rest);
Route route_page, route_profile, route_index, route_targets, route_events, route_windows, route_timeline,
    route_discovery, route_control;
Route route_collections, route_change_collection, route_remove_collection;
Route route_probes, route_add_probes, route_remove_probes, route_classes, route_endpoints, route_requests, route_memory;
Route route_pauses, route_findings, route_thread_names;
Reply route_count_heap(const Request *request, Target *target);
Reply route_heap_objects(const Request *request, Target *target);
