#include "exporters/push/destination.h"

#include "base/attributes.h"
#include "base/clock.h"
#include "base/descriptor.h"

#include <string.h>

#define PYROSCOPE_TIMEOUT (10 * SECOND)
#define GRPC_SERVICES "/opentelemetry.proto.collector."
enum { SHORTEST_SECRET = 4, SHOWN_WORDS_LIMIT = 500 };

typedef enum { PATH_KEEP, PATH_APPEND, PATH_REPLACE } PathRule;

static void set_url(Destination *destination, const char *base, PathRule rule, const char *path)
{
    g_autoptr(GUri) uri = g_uri_parse(base, G_URI_FLAGS_ENCODED, NULL);
    const char *own = g_uri_get_path(uri);
    g_autofree char *whole = rule == PATH_KEEP ? g_strdup(*own ? own : "/")
                                               : g_build_path("/", "/", rule == PATH_APPEND ? own : "", path, NULL);
    destination->url = g_uri_join(G_URI_FLAGS_ENCODED, g_uri_get_scheme(uri), g_uri_get_userinfo(uri),
                                  g_uri_get_host(uri), g_uri_get_port(uri), whole, g_uri_get_query(uri), NULL);
    destination->shown_url = g_uri_join(G_URI_FLAGS_ENCODED, g_uri_get_scheme(uri), NULL, g_uri_get_host(uri),
                                        g_uri_get_port(uri), "", NULL, NULL);
}

static const OtlpSettings *otlp_settings(const Destination *destination)
{
    return &destination->settings->otlp[destination->queue == QUEUE_OTLP_METRICS ? SIGNAL_METRICS : SIGNAL_PROFILES];
}

static bool describe_otlp(Destination *destination)
{
    const OtlpSettings *otlp = otlp_settings(destination);
    bool metrics = destination->queue == QUEUE_OTLP_METRICS;
    const char *base = otlp->own_endpoint ? otlp->own_endpoint : otlp->endpoint;
    if (!base || !choice_is_set(destination->settings->otlp_signals, metrics ? SIGNAL_METRICS : SIGNAL_PROFILES))
        return false;
    destination->kind = otlp->protocol == PROTOCOL_GRPC ? ANSWER_OTLP_GRPC : ANSWER_OTLP_HTTP;
    if (otlp->protocol == PROTOCOL_GRPC)
        set_url(destination, base, PATH_REPLACE,
                metrics ? GRPC_SERVICES "metrics.v1.MetricsService/Export"
                        : GRPC_SERVICES "profiles.v1development.ProfilesService/Export");
    else
        set_url(destination, base, otlp->own_endpoint ? PATH_KEEP : PATH_APPEND,
                metrics ? "v1/metrics" : "v1development/profiles");
    destination->compress = otlp->compression == COMPRESSION_GZIP;
    destination->timeout = otlp->timeout;
    destination->ca_file = otlp->ca_file;
    destination->cert_file = otlp->cert_file;
    destination->key_file = otlp->key_file;
    return true;
}

static bool describe_pyroscope(Destination *destination)
{
    const Settings *settings = destination->settings;
    if (!settings->pyroscope_url)
        return false;
    destination->kind = ANSWER_PYROSCOPE;
    set_url(destination, settings->pyroscope_url, PATH_APPEND, "push.v1.PusherService/Push");
    destination->timeout = PYROSCOPE_TIMEOUT;
    destination->ca_file = settings->pyroscope_ca_file;
    return true;
}

Destination *destination_create(const Settings *settings, ExportQueue queue)
{
    Destination destination = { .queue = queue, .settings = settings };
    bool used = queue == QUEUE_PYROSCOPE ? describe_pyroscope(&destination) : describe_otlp(&destination);
    return used ? g_memdup2(&destination, sizeof destination) : NULL;
}

void destination_destroy(Destination *destination)
{
    if (!destination)
        return;
    g_free(destination->url);
    g_free(destination->shown_url);
    g_free(destination);
}

static bool add_pyroscope_headers(const Settings *settings, GArray *headers, GError **error)
{
    attributes_set(headers, "x-scope-orgid", settings->pyroscope_tenant);
    if (!settings->pyroscope_username)
        return true;
    g_autofree char *password = descriptor_read_line(settings->pyroscope_password_file, error);
    if (!password) {
        g_prefix_error(error, "pyroscope.password-file: ");
        return false;
    }
    g_autofree char *pair = g_strconcat(settings->pyroscope_username, ":", password, NULL);
    g_autofree char *encoded = g_base64_encode((const guchar *)pair, strlen(pair));
    g_autofree char *value = g_strconcat("Basic ", encoded, NULL);
    attributes_set(headers, "authorization", value);
    return true;
}

static bool add_otlp_headers(const OtlpSettings *otlp, GArray *headers, GError **error)
{
    if (otlp->headers)
        attributes_set_all(headers, otlp->headers);
    if (!otlp->headers_file)
        return true;
    g_autofree char *text = descriptor_read_text(otlp->headers_file, error);
    if (text && settings_parse_headers(headers, text, true, error))
        return true;
    g_prefix_error(error, "otlp.headers-file: %s%s", text ? otlp->headers_file : "", text ? ": " : "");
    return false;
}

GArray *destination_headers(const Destination *destination, GError **error)
{
    g_autoptr(GArray) headers = attributes_create();
    bool read = destination->queue == QUEUE_PYROSCOPE ? add_pyroscope_headers(destination->settings, headers, error)
                                                      : add_otlp_headers(otlp_settings(destination), headers, error);
    return read ? g_steal_pointer(&headers) : NULL;
}

/* Also hides each word of it, since a backend may quote a token without its scheme. */
static void hide(GString *text, const char *secret, const char *separators)
{
    g_auto(GStrv) words = g_strsplit_set(secret ? secret : "", separators, -1);
    for (char **word = words; *word; word++)
        if (strlen(*word) >= SHORTEST_SECRET && strcmp(*word, "Bearer") != 0 && strcmp(*word, "Basic") != 0)
            g_string_replace(text, *word, "[hidden]", 0);
}

static void hide_basic(GString *text, const char *user_and_password)
{
    g_autofree char *encoded = g_base64_encode((const guchar *)user_and_password, strlen(user_and_password));
    const char *colon = strchr(user_and_password, ':');
    hide(text, encoded, " ");
    hide(text, colon ? colon + 1 : user_and_password, "\n");
}

char *destination_redact(const Destination *destination, const GArray *headers, const char *words)
{
    GString *text = g_string_new(words);
    for (guint i = 0; i < headers->len; i++) {
        const Attribute *header = &g_array_index(headers, Attribute, i);
        if (strcmp(header->key, "x-scope-orgid") != 0)
            hide(text, header->value, " ");
        if (g_str_has_prefix(header->value, "Basic ")) {
            gsize length;
            g_autofree guchar *decoded = g_base64_decode(header->value + strlen("Basic "), &length);
            g_autofree char *pair = g_strndup((const char *)decoded, length);
            hide_basic(text, pair);
        }
    }
    /* libcurl quotes a proxy's URL that it cannot use. */
    static const char *const proxies[] = { "http_proxy", "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY" };
    for (size_t i = 0; i < G_N_ELEMENTS(proxies); i++)
        hide(text, g_getenv(proxies[i]), "\n");
    g_autoptr(GUri) uri = g_uri_parse(destination->url, G_URI_FLAGS_PARSE_RELAXED, NULL);
    if (uri && g_uri_get_userinfo(uri))
        hide_basic(text, g_uri_get_userinfo(uri));
    hide(text, uri ? g_uri_get_query(uri) : NULL, "&=");
    return g_string_free(g_string_truncate(text, MIN(text->len, SHOWN_WORDS_LIMIT)), FALSE);
}
