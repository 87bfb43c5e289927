/* owner.h: the sidecar through which a command works on its JVM: the one at a URL, the one that the agent names, or
 * a stand-in. */
#pragma once

#include "cli/options.h"
#include "cli/remote.h"

typedef struct {
    Remote *remote;
    char *id;          /* of the JVM */
    char *sidecar_url; /* of its sidecar, unless that is a stand-in. A stand-in may keep samples beside it */
    int pid, lease;
    bool stands_in, is_new;
} Owner;

typedef struct {
    bool samples; /* or else the JVM is not attached for it, and no stand-in is started */
    char **flags; /* settings for a new stand-in; may be NULL */
} Need;

enum { OWNER_NONE = 1 }; /* the code of the error for a JVM with no sidecar, if none was to be started */

Owner *owner_open(const char *target, const Options *options, Need need, GError **error);
void owner_close(Owner *owner);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Owner, owner_close)
/* The JVM and the parameters of another list, which may be NULL. */
GArray *owner_parameters(const Owner *owner, const GArray *others);
