/* resource.h: one run of a JVM.
 * Ownership: it is reference-counted, and owns its texts.
 * Threads: its maker fills it in. Once shared it never changes, and any thread may hold it. */
#pragma once
#include <glib.h>
#include <stdbool.h>

typedef struct {
    char *id; /* the same in every sidecar that sees this run */
    char *name, *service_name, *java_version;
    int pid;
    GArray *attributes; /* as OTLP has them */
} Resource;

Resource *resource_create(void); /* zeroed, with an empty list of attributes */
Resource *resource_hold(Resource *resource);
void resource_release(Resource *resource); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Resource, resource_release)

const char *resource_version(const Resource *resource); /* its service.version, or "" */

/* A decoded window has a Resource of its own, so addresses do not tell. */
static inline bool resources_are_same(const Resource *a, const Resource *b)
{
    return a == b || (a->id && g_strcmp0(a->id, b->id) == 0);
}
