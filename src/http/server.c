#include "http/server.h"

#include "base/attributes.h"
#include "base/clock.h"
#include "base/descriptor.h"
#include "base/error.h"
#include "base/lock.h"
#include "daemon/listen.h"
#include "http/access.h"
#include "http/clients.h"
#include "http/routes.h"
#include "http/tls.h"

#include <microhttpd.h>
#include <string.h>
#include <sys/eventfd.h>

/* Pages get nothing from outside, and no other site may put their buttons in a frame. */
#define CONTENT_POLICY \
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:; connect-src 'self'; " \
    "frame-ancestors 'self'"
#define LAST_REPLY_TIME (300 * MILLISECOND)
enum { PARAMETER_LIMIT = 64, PARAMETER_BYTES_LIMIT = 2048, REQUEST_MEMORY = 32 << 10, THREAD_STACK = 512 << 10 };
enum { PIECE_BYTES = 32 << 10 };

struct Server {
    const Daemon *sidecar;
    struct MHD_Daemon *daemon;
    Clients *clients;
    int stop_fd;
    bool listens_on_loopback;
    GMutex mutex;
    GCond request_ended;
    int requests;
};

static enum MHD_Result take_parameter(void *parameters, G_GNUC_UNUSED enum MHD_ValueKind kind, const char *name,
                                      size_t name_length, const char *value, size_t value_length)
{
    if (name_length + value_length > PARAMETER_BYTES_LIMIT || ((GArray *)parameters)->len == PARAMETER_LIMIT ||
        strlen(name) != name_length || (value && strlen(value) != value_length))
        return MHD_NO;
    parameters_add(parameters, name, value ? value : "");
    return MHD_YES;
}

static char *basic_password(struct MHD_Connection *connection)
{
    char *password = NULL;
    MHD_free(MHD_basic_auth_get_username_password(connection, &password));
    char *copy = g_strdup(password);
    MHD_free(password);
    return copy;
}

static Reply answer(const Server *server, struct MHD_Connection *connection, const char *method, const char *path)
{
    g_autoptr(GArray) parameters = attributes_create();
    if (MHD_get_connection_values_n(connection, MHD_GET_ARGUMENT_KIND, take_parameter, parameters) !=
            (int)parameters->len ||
        strlen(path) > PARAMETER_BYTES_LIMIT)
        return reply_error(HTTP_BAD_REQUEST,
                           "a request may have %d parameters; each, and the path, may have %d bytes, none of them zero",
                           PARAMETER_LIMIT, PARAMETER_BYTES_LIMIT);
    int socket = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    g_autofree char *password = basic_password(connection);
    return routes_answer(&(Request){
        .daemon = server->sidecar,
        .method = method,
        .path = path,
        .parameters = parameters,
        .host = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Host"),
        .origin = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Origin"),
        .fetch_site = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Sec-Fetch-Site"),
        .authorization = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Authorization"),
        .password = password,
        .from_loopback = socket_joins_localhost(socket),
        .listens_on_loopback = server->listens_on_loopback,
        .secure = server->sidecar->context.settings->http_cert_file != NULL,
        .cancellation = { socket, server->stop_fd },
    });
}

static void release_body(void *body)
{
    g_bytes_unref(body);
}

static ssize_t read_content(void *reader, G_GNUC_UNUSED uint64_t position, char *buffer, size_t size)
{
    size_t length = content_reader_read(reader, buffer, size);
    return length > 0 ? (ssize_t)length : MHD_CONTENT_READER_END_WITH_ERROR;
}

static void release_reader(void *reader)
{
    content_reader_destroy(reader);
}

static struct MHD_Response *create_response(const Reply *reply)
{
    if (reply->expanded_size)
        return MHD_create_response_from_callback(reply->expanded_size, PIECE_BYTES, read_content,
                                                 content_reader_create((Content){ reply->body, reply->expanded_size }),
                                                 release_reader);
    return MHD_create_response_from_buffer_with_free_callback_cls(
        g_bytes_get_size(reply->body), (void *)(uintptr_t)g_bytes_get_data(reply->body, NULL), release_body,
        g_bytes_ref(reply->body));
}

static enum MHD_Result send_reply(struct MHD_Connection *connection, const Reply *reply)
{
    struct MHD_Response *response = create_response(reply);
    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, "Content-Type", reply->content_type);
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    MHD_add_response_header(response, "Content-Security-Policy", CONTENT_POLICY);
    MHD_add_response_header(response, "Cache-Control", "no-store");
    for (guint i = 0; reply->headers && i < reply->headers->len; i++)
        MHD_add_response_header(response, g_array_index(reply->headers, Attribute, i).key,
                                g_array_index(reply->headers, Attribute, i).value);
    enum MHD_Result queued = MHD_queue_response(connection, reply->status, response);
    MHD_destroy_response(response);
    return queued;
}

static Client *client_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static void count_requests(Server *server, int change)
{
    LOCK_SCOPE(&server->mutex);
    server->requests += change;
    g_cond_signal(&server->request_ended);
}

/* No route takes a body. It is read and ignored, under the client's deadline. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *path,
                                  const char *method, G_GNUC_UNUSED const char *version,
                                  G_GNUC_UNUSED const char *upload, size_t *upload_bytes, void **state)
{
    Server *server = context;
    if (!*state || *upload_bytes > 0) {
        count_requests(server, !*state);
        *state = server;
        *upload_bytes = 0;
        return MHD_YES;
    }
    clients_start_work(server->clients, client_of(connection));
    g_auto(Reply) reply = answer(server, connection, method, path);
    clients_start_reply(server->clients, client_of(connection));
    return send_reply(connection, &reply);
}

static void on_completed(void *context, struct MHD_Connection *connection, void **state,
                         G_GNUC_UNUSED enum MHD_RequestTerminationCode reason)
{
    Server *server = context;
    count_requests(server, -(*state != NULL));
    clients_end_reply(server->clients, client_of(connection));
}

static void on_connection(void *context, struct MHD_Connection *connection, void **client,
                          enum MHD_ConnectionNotificationCode code)
{
    Server *server = context;
    if (code == MHD_CONNECTION_NOTIFY_STARTED)
        *client = clients_add(server->clients,
                              MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
    else
        clients_remove(server->clients, *client);
}

static bool server_check(const Settings *settings, GError **error)
{
    return access_check_token_file(settings, error) &&
           (!settings->http_cert_file || tls_load(settings->http_cert_file, settings->http_key_file, error));
}

static void server_stop(Server *server)
{
    /* Waiting requests have just got what was sampled for them, and may send it. */
    int64_t deadline = clock_now() + LAST_REPLY_TIME;
    g_mutex_lock(&server->mutex);
    while (server->requests > 0 && g_cond_wait_until(&server->request_ended, &server->mutex, deadline / MICROSECOND))
        continue;
    g_mutex_unlock(&server->mutex);
    descriptor_signal(server->stop_fd);
    if (server->daemon)
        MHD_stop_daemon(server->daemon);
    descriptor_close(&server->stop_fd);
    clients_destroy(server->clients);
    g_cond_clear(&server->request_ended);
    g_mutex_clear(&server->mutex);
    g_free(server);
}

static Server *server_start(const Daemon *sidecar, int socket, GError **error)
{
    Server *server = g_new0(Server, 1);
    *server = (Server){ .sidecar = sidecar, .clients = clients_create(), .stop_fd = eventfd(0, EFD_CLOEXEC) };
    server->listens_on_loopback = socket_is_on_loopback(socket);
    g_mutex_init(&server->mutex);
    g_cond_init(&server->request_ended);
    bool secure = sidecar->context.settings->http_cert_file != NULL;
    unsigned flags =
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC | (secure ? MHD_USE_TLS : 0);
    server->daemon = MHD_start_daemon(
        flags, 0, NULL, NULL, on_request, server, MHD_OPTION_LISTEN_SOCKET, socket, MHD_OPTION_CONNECTION_LIMIT,
        2U * CLIENT_LIMIT, MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)REQUEST_MEMORY, MHD_OPTION_THREAD_STACK_SIZE,
        (size_t)THREAD_STACK, MHD_OPTION_NOTIFY_CONNECTION, on_connection, server, MHD_OPTION_NOTIFY_COMPLETED,
        on_completed, server, secure ? MHD_OPTION_HTTPS_CERT_CALLBACK : MHD_OPTION_END, tls_provide_certificate,
        MHD_OPTION_HTTPS_PRIORITIES, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1", MHD_OPTION_END);
    if (server->daemon)
        return server;
    server_stop(server);
    fail(error, "cannot start the HTTP server; check the limits on threads and open files");
    return NULL;
}

static void server_tend(Server *server)
{
    clients_close_overdue(server->clients, clock_now());
}

static GBytes *answer_directly(const Daemon *daemon, const char *path, const GArray *parameters, GError **error)
{
    g_autoptr(GArray) own = attributes_create();
    parameters_add_all(own, parameters);
    g_auto(Reply) reply = routes_answer(&(Request){ daemon, "GET", path, own, .cancellation = NO_CANCELLATION });
    if (reply.status == HTTP_OK)
        return content_expand((Content){ reply.body, reply.expanded_size });
    g_autofree char *words = g_strndup(g_bytes_get_data(reply.body, NULL), g_bytes_get_size(reply.body));
    fail_with_code(error, HTTP_ERROR, (int)reply.status, "%s", g_strchomp(words));
    return NULL;
}

const ServerType http_server = { server_check, server_start, server_tend, server_stop, answer_directly };
