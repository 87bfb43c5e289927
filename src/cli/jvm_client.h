/* jvm_client.h: a command's connection to the sidecar of one JVM. That is the sidecar at a URL, the one that the
 * JVM's agent names, a temporary sidecar, or a history.dir.
 * Ownership: a client owns its members. Closing it gives up its lease on a temporary sidecar.
 * Threads: the command's only thread, since opening may fork, and may enter the JVM's network namespace. */
#pragma once
#include "base/error.h"

#include "cli/options.h"
#include "cli/remote.h"

typedef struct {
    Remote *remote;
    char *id;          /* of the JVM */
    char *sidecar_url; /* of the JVM's own sidecar, or NULL. A temporary one may still keep older samples */
    int pid;
    int lease;         /* on a temporary sidecar, or -1 */
    bool is_temporary; /* the remote is a temporary sidecar */
    bool is_new;       /* and this command has started it */
} JvmClient;

typedef struct {
    bool samples;       /* or else the JVM is not attached for it, and no temporary sidecar is started */
    char **flags;       /* settings for a new temporary sidecar; may be NULL */
    bool is_by_version; /* then a sidecar or a directory needs no --target, and the id may be NULL */
    bool at_once;       /* a new temporary sidecar samples its usual events, and not only those of collections */
} ClientNeeds;

#define JVM_CLIENT_ERROR ERROR_DOMAIN("jvm-client")

enum { JVM_CLIENT_NO_SIDECAR = 1 }; /* the code of the error for a JVM with no sidecar, if none was to be started */

JvmClient *jvm_client_open(const char *target, const Options *options, ClientNeeds needs, GError **error);
void jvm_client_close(JvmClient *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JvmClient, jvm_client_close)
/* The JVM and the parameters of another list, which may be NULL. */
GArray *jvm_client_parameters(const JvmClient *client, const GArray *others);
