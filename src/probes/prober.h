/* prober.h: adds and removes the probes and span hooks of one JVM, for as long as this sidecar has its agent.
 * Ownership: it is reference-counted, so readers may hold it after prober_close(). It borrows the settings.
 * Threads: any. Adding and removing wait for the JVM, under a mutex that is taken before the probe registry's; the
 * other calls take only the registry's. Its own thread starts with the first probe, or at once for spans. That probes
 * classes that are loaded later, ends sets whose time is over, and enforces probes.budget.
 * Memory: at most 32 sets. One that has ended is kept for a minute or two. */
#pragma once
#include "base/error.h"

#include "attach/agent_requests.h"
#include "config/settings.h"
#include "probes/follower.h"

#define SETTINGS_PROBES "settings" /* the name of the set that probes.methods makes */

typedef struct Prober Prober;

#define PROBE_ERROR ERROR_DOMAIN("probe")

/* The codes of this module's errors. */
typedef enum { PROBE_BAD_SPEC = 1, PROBE_NO_MATCH, PROBE_CONFLICT, PROBE_NO_AGENT } ProbeProblem;

Prober *prober_create(const Settings *settings, AgentRequests *agent_requests, const Connection *connection, int pid,
                      const char *java_version, const char *archiving_flag);
/* Call once the agent requests are closed. What has been counted stays. */
void prober_close(Prober *prober);
Prober *prober_hold(Prober *prober); /* both accept NULL */
void prober_release(Prober *prober);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Prober, prober_release)

/* On failure nothing has changed. A set of that name that has ended is replaced. */
bool prober_add(Prober *prober, const char *name, const ProbeSpec *spec, GError **error);
/* Restores the code, and forgets the set. Returns whether there was one. */
bool prober_remove(Prober *prober, const char *name);
/* The same, left to the prober's thread, for a caller that must not wait for the JVM. */
void prober_remove_soon(Prober *prober, const char *name);
void prober_note_call(Prober *prober, uint32_t key, ProbedCall call);

/* Readers get copies, since sampling needs the lock of the originals. */
ProbeSet *prober_copy_set(Prober *prober, const char *name); /* or NULL */
GPtrArray *prober_copy_counts(Prober *prober);               /* every ProbeSet, without its flow */
GArray *prober_copy_probes(Prober *prober);                  /* a ProbeResult for each method that is probed now */
SpansStatus prober_spans_status(Prober *prober);
