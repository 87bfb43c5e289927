/* jvm_client.h: the sidecar through which a command works on its JVM: the one at a URL, the one that the agent names,
 * or a temporary sidecar. */
#pragma once

#include "cli/options.h"
#include "cli/remote.h"

typedef struct {
    Remote *remote;
    char *id;          /* of the JVM */
    char *sidecar_url; /* of its sidecar, unless that is a temporary sidecar. A temporary sidecar may keep samples
                          beside it */
    int pid, lease;
    bool is_temporary, is_new;
} JvmClient;

typedef struct {
    bool samples; /* or else the JVM is not attached for it, and no temporary sidecar is started */
    char **flags; /* settings for a new temporary sidecar; may be NULL */
} ClientNeeds;

enum { JVM_CLIENT_NO_SIDECAR = 1 }; /* the code of the error for a JVM with no sidecar, if none was to be started */

JvmClient *jvm_client_open(const char *target, const Options *options, ClientNeeds needs, GError **error);
void jvm_client_close(JvmClient *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JvmClient, jvm_client_close)
/* The JVM and the parameters of another list, which may be NULL. */
GArray *jvm_client_parameters(const JvmClient *client, const GArray *others);
