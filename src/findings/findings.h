/* findings.h: runs all checks on a JVM's windows. See finding.h. */
#pragma once
#include "base/clock.h"
#include "findings/finding.h"
#include "model/metrics.h"

#define USUAL_FINDINGS_RANGE (5 * MINUTE)

extern const char *const finding_kind_names[FINDING_KINDS];

GArray *findings_create(void);
/* From that JVM's windows among these, which come oldest first. */
void findings_add(GArray *findings, const GPtrArray *windows, const Resource *resource, ExitCause exit_cause);
void findings_sort(GArray *findings); /* worst first */
/* Adds which kinds have been found in the last minute, for the resource that the metrics are at. */
void findings_measure(const GPtrArray *windows, const Resource *resource, int64_t now, Metrics *metrics);

/* The caller frees these. The command lacks its TARGET. */
char *finding_url(const Finding *finding);
char *finding_command(const Finding *finding);
