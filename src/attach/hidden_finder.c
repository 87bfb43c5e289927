#include "attach/hidden_finder.h"

#include "attach/connection.h"
#include "attach/refusal.h"
#include "base/abstract_socket.h"
#include "base/descriptor.h"

struct HiddenFinder {
    const Settings *settings;
    FinderCallback *found;
    void *context;
    GHashTable *settled; /* names that need no further look */
};

HiddenFinder *hidden_finder_create(const Settings *settings, FinderCallback *found, void *context)
{
    HiddenFinder finder = { settings, found, context, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) };
    return g_memdup2(&finder, sizeof finder);
}

void hidden_finder_destroy(HiddenFinder *finder)
{
    g_hash_table_unref(finder->settled);
    g_free(finder);
}

static gboolean has_gone(void *name, G_GNUC_UNUSED void *value, void *names)
{
    return !g_strv_contains(names, name);
}

/* With no problem, the agent is either in our own PID namespace, or takes no connection for now. */
static bool may_pass(const char *name, const GError *problem)
{
    if (problem)
        return problem->code == REFUSAL_NOT_READY || problem->code == REFUSAL_NO_RESOURCES;
    struct ucred peer;
    auto_fd fd = abstract_socket_connect(name, &peer);
    return fd < 0;
}

bool hidden_finder_scan(HiddenFinder *finder, GError **error)
{
    const Settings *settings = finder->settings;
    if ((settings->pids && !settings->match) || settings->ancestor)
        return true;
    g_auto(GStrv) names = abstract_socket_list(ANY_AGENT_SOCKET_PREFIX);
    g_hash_table_foreach_remove(finder->settled, has_gone, names);
    for (char **name = names; *name; name++) {
        if (g_hash_table_contains(finder->settled, *name))
            continue;
        Process process;
        g_autoptr(GError) problem = NULL;
        bool met = connection_meet_hidden(*name, &process, &problem);
        if (!met && may_pass(*name, problem))
            continue;
        g_hash_table_add(finder->settled, g_strdup(*name));
        if (met && finder_wants_program(settings, &process))
            finder->found(process, finder->context);
        else if (met)
            process_close(&process);
        if (problem) {
            g_propagate_prefixed_error(error, g_steal_pointer(&problem), "a JVM runs in another PID namespace, but ");
            return false;
        }
    }
    return true;
}
