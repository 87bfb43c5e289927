/* probe_reports.h: what probes have counted, for people and for other tools. Each appends. Pure functions. */
#pragma once

#include "exporters/formats/body.h"
#include "model/probe_set.h"

#include <jansson.h>

/* The results, with the longest total first. */
GPtrArray *probe_results_ranked(const ProbeSet *set);
json_t *probe_result_json(const ProbeResult *result);
void probe_table_append(GString *out, const ProbeSet *set);

/* These need a set that keeps its flow. */
void probe_timeline_append(Body *body, const ProbeSet *set, int pid); /* Chrome's trace events */
void probe_sequence_append(GString *out, const ProbeSet *set);        /* a Mermaid diagram */
