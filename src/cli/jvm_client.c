#include "cli/jvm_client.h"

#include "attach/connection.h"
#include "base/attributes.h"
#include "base/clock.h"
#include "base/descriptor.h"
#include "base/error.h"
#include "cli/target_name.h"
#include "cli/temporary_sidecar.h"
#include "query/parameters.h"

#include <string.h>

#define ATTACH_TIMEOUT (45 * SECOND)
/* When two commands start a temporary sidecar at once, the one that loses needs this long to exit. */
#define RETRY_DELAY (500 * MILLISECOND)

enum { ATTEMPTS = 3, POLL_MICROSECONDS = 5000, TAKEN_MEANWHILE = 2 };

void jvm_client_close(JvmClient *client)
{
    if (client->remote)
        remote_destroy(client->remote);
    descriptor_close(&client->lease);
    g_free(client->id);
    g_free(client->sidecar_url);
    g_free(client);
}

GArray *jvm_client_parameters(const JvmClient *client, const GArray *others)
{
    GArray *parameters = attributes_create();
    parameters_add(parameters, "target", client->id);
    parameters_add_all(parameters, others);
    return parameters;
}

static bool connect_to(JvmClient *client, const char *url, bool local, const Options *options, GError **error)
{
    const char *path =
        options_get(options, "token-file") ? options_get(options, "token-file") : g_getenv("SIDELIGHT_HTTP_TOKEN_FILE");
    bool has_token = path && *path && !client->is_temporary;
    g_autofree char *token = has_token ? descriptor_read_line(path, error) : NULL;
    if (has_token && !token) {
        g_prefix_error(error, "the token: ");
        return false;
    }
    client->remote = remote_create(url, local, token, options_get(options, "ca-file"));
    return true;
}

/* A sidecar that listens everywhere gives the host's name, but lets only loopback clients change anything. */
static char *url_from_agent(const Process *process)
{
    g_autofree char *text = connection_ask_owner(process);
    g_autoptr(GUri) uri = text ? g_uri_parse(text, G_URI_FLAGS_NONE, NULL) : NULL;
    const char *host = uri ? g_uri_get_host(uri) : NULL;
    if (!host)
        return NULL;
    bool loopback = g_hostname_is_ip_address(host) ? strcmp(host, "0.0.0.0") == 0 || strcmp(host, "::") == 0
                                                   : strcmp(g_uri_get_scheme(uri), "http") == 0;
    return g_uri_join(G_URI_FLAGS_NONE, g_uri_get_scheme(uri), NULL, loopback ? "127.0.0.1" : host, g_uri_get_port(uri),
                      "", NULL, NULL);
}

static bool find_local(JvmClient *client, const Process *process, const Options *options, ClientNeeds needs,
                       GError **error)
{
    /* This also moves us into the JVM's network namespace, if that is another. */
    g_autofree char *named = url_from_agent(process);
    g_autofree char *url = NULL;
    client->lease = temporary_sidecar_find(process, &url);
    /* The sidecar that the agent named may have been a temporary sidecar that has left since. */
    if (named && client->lease < 0) {
        g_free(named);
        named = url_from_agent(process);
    }
    client->sidecar_url = g_strcmp0(named, url) != 0 ? g_strdup(named) : NULL;
    if (client->sidecar_url && needs.samples)
        descriptor_close(&client->lease);
    if (!named && client->lease < 0 && !needs.samples)
        return fail_with_code(error, JVM_CLIENT_ERROR, JVM_CLIENT_NO_SIDECAR, "nothing is profiling JVM %d",
                              process->pid);
    client->is_new = !named && client->lease < 0;
    if (client->is_new &&
        (client->lease = temporary_sidecar_start(process, needs.flags ? needs.flags : (char *[]){ NULL }, needs.at_once,
                                                 &url, error)) < 0)
        return false;
    client->is_temporary = client->lease >= 0;
    return connect_to(client, client->is_temporary ? url : named, true, options, error);
}

/* The sidecar may know the JVM by the pid of another namespace. A JVM that runs goes before one that has exited. */
static const json_t *choose_target(const json_t *targets, const char *wanted, bool exactly, GString *listing)
{
    const json_t *named = NULL, *running = NULL, *target;
    size_t index, running_count = 0;
    json_array_foreach(targets, index, target)
    {
        g_autofree char *pid = g_strdup_printf("%d", (int)json_whole(target, "pid"));
        bool exited = strcmp(json_text(target, "state"), "exited") == 0;
        if (wanted &&
            (strcmp(wanted, pid) == 0 || strcmp(wanted, json_text(target, "id")) == 0 ||
             strcmp(wanted, json_text(target, "name")) == 0) &&
            (!named || !exited))
            named = target;
        running = exited ? running : target;
        running_count += !exited;
        g_string_append_printf(listing, "%s%s (%s, %s)", listing->len ? ", " : "", json_text(target, "id"),
                               json_text(target, "name"), json_text(target, "state"));
    }
    if (named || exactly)
        return named;
    return running_count == 1 ? running : json_array_size(targets) == 1 ? json_array_get(targets, 0) : NULL;
}

typedef enum { NOT_YET, READY, FAILED } Readiness;

static Readiness check_target(JvmClient *client, const json_t *target, ClientNeeds needs, GError **error)
{
    const char *state = json_text(target, "state"), *reason = json_text(target, "reason");
    g_free(client->id);
    client->id = g_strdup(json_text(target, "id"));
    client->pid = (int)json_whole(target, "pid");
    if (strcmp(state, "refused") == 0 && (needs.samples || client->pid == 0)) {
        fail_with_code(error, JVM_CLIENT_ERROR, strcmp(reason, "owned") == 0 ? TAKEN_MEANWHILE : 0,
                       "JVM %d cannot be profiled: %s", client->pid, json_text(target, "message"));
        return FAILED;
    }
    if (needs.samples && client->is_temporary && strcmp(reason, "detached") == 0) {
        g_autofree char *path = g_strdup_printf("/api/v1/targets/%s/resume", client->id);
        g_autoptr(GBytes) reply = remote_call(client->remote, "POST", path, NULL, error);
        return reply ? NOT_YET : FAILED;
    }
    return needs.samples && strcmp(state, "attaching") == 0 ? NOT_YET : READY;
}

static bool await_target(JvmClient *client, const char *wanted, bool exactly, ClientNeeds needs, GError **error)
{
    for (int64_t deadline = clock_now() + ATTACH_TIMEOUT;; g_usleep(POLL_MICROSECONDS)) {
        json_auto_t *targets = remote_call_json(client->remote, "GET", "/api/v1/targets", NULL, error);
        g_autoptr(GString) listing = g_string_new(NULL);
        const json_t *target = choose_target(targets, wanted, exactly, listing);
        if (!targets)
            return false;
        if (!wanted && needs.is_by_version)
            return true;
        if (!target && !client->is_new)
            return fail(error, "%s%s has %s%s", target_name_is_url(remote_url(client->remote)) ? "the sidecar at " : "",
                        remote_url(client->remote), listing->len ? "these JVMs; choose one with --target: " : "no JVM",
                        listing->str);
        Readiness readiness = target ? check_target(client, target, needs, error) : NOT_YET;
        if (readiness != NOT_YET)
            return readiness == READY;
        if (clock_now() > deadline)
            return fail(error, "the JVM could not be attached in time: %s",
                        target ? json_text(target, "message") : "it has exited");
    }
}

/* What `start` collected outlives its JVM. Leaves the error as it is if there is nothing. */
static bool find_after_exit(JvmClient *client, const char *target, const Options *options, GError **error)
{
    gint64 pid;
    g_autofree char *url = NULL;
    if (g_ascii_string_to_signed(target, 10, 1, INT32_MAX, &pid, NULL))
        client->lease = temporary_sidecar_find(&(Process){ .pid = (int)pid, .directory = -1 }, &url);
    client->is_temporary = client->lease >= 0;
    if (!client->is_temporary)
        return false;
    g_clear_error(error);
    return connect_to(client, url, true, options, error) &&
           await_target(client, NULL, false, (ClientNeeds){ 0 }, error);
}

static JvmClient *try_to_open(const char *target, const Options *options, ClientNeeds needs, GError **error)
{
    g_autoptr(JvmClient) client = g_memdup2(&(JvmClient){ .lease = -1 }, sizeof(JvmClient));
    const char *chosen = options_get(options, "target");
    if (target_name_is_history(target)) {
        client->remote = remote_open_directory(target, error);
        needs.samples = false;
        return client->remote && await_target(client, chosen, chosen != NULL, needs, error) ? g_steal_pointer(&client)
                                                                                            : NULL;
    }
    if (target_name_is_url(target)) {
        client->sidecar_url = g_strdup(target);
        return connect_to(client, target, false, options, error) &&
                       await_target(client, chosen, chosen != NULL, needs, error)
                   ? g_steal_pointer(&client)
                   : NULL;
    }
    Process process;
    if (!target_name_open(target, &process, error))
        return !needs.samples && find_after_exit(client, target, options, error) ? g_steal_pointer(&client) : NULL;
    ProcessStatus status = { .own_pid = process.pid };
    process_read_status(&process, &status);
    bool found = find_local(client, &process, options, needs, error);
    g_autofree char *pid = g_strdup_printf("%d", process.pid);
    g_autofree char *own_pid = g_strdup_printf("%d", status.own_pid);
    process_close(&process);
    bool by_own_pid = found && status.own_pid != process.pid && !client->is_temporary &&
                      !await_target(client, pid, true, (ClientNeeds){ 0 }, NULL);
    return found && await_target(client,
                                 chosen       ? chosen
                                 : by_own_pid ? own_pid
                                              : pid,
                                 true, needs, error)
               ? g_steal_pointer(&client)
               : NULL;
}

JvmClient *jvm_client_open(const char *target, const Options *options, ClientNeeds needs, GError **error)
{
    for (int attempt = 1;; attempt++) {
        JvmClient *client = try_to_open(target, options, needs, error);
        if (client || attempt == ATTEMPTS || !g_error_matches(*error, JVM_CLIENT_ERROR, TAKEN_MEANWHILE) ||
            target_name_is_url(target))
            return client;
        g_clear_error(error);
        g_usleep(RETRY_DELAY / MICROSECOND);
    }
}
