#include "cli/remote.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/http_status.h"
#include "base/text.h"
#include "base/units.h"
#include "daemon/daemon.h"
#include "query/parameters.h"

#include <curl/curl.h>
#include <math.h>
#include <string.h>

enum { CONNECT_SECONDS = 10, REPLY_LIMIT = 256 << 20, WORDS_LIMIT = 1000 };

struct Remote {
    char *url, *shown_url;
    Daemon *stored; /* or else: */
    CURL *curl;
    struct curl_slist *detour, *headers;
};

static size_t on_body(const char *data, size_t size, size_t count, void *body)
{
    if (((GString *)body)->len > REPLY_LIMIT)
        return 0;
    g_string_append_len(body, data, (gssize)(size * count));
    return size * count;
}

/* A sidecar with TLS is known by its certificate's name, but trusts only clients that come as localhost. */
static void go_by_loopback(Remote *remote, bool wanted)
{
    g_clear_pointer(&remote->detour, curl_slist_free_all);
    g_clear_pointer(&remote->headers, curl_slist_free_all);
    remote->detour = wanted ? curl_slist_append(NULL, "::127.0.0.1:") : NULL;
    remote->headers = wanted ? curl_slist_append(NULL, "Host: localhost") : NULL;
    curl_easy_setopt(remote->curl, CURLOPT_CONNECT_TO, remote->detour);
    curl_easy_setopt(remote->curl, CURLOPT_HTTPHEADER, remote->headers);
}

Remote *remote_create(const char *url, bool local, const char *token, const char *ca_file)
{
    Remote remote = { g_strndup(url, strlen(url) - (size_t)g_str_has_suffix(url, "/")), .curl = curl_easy_init() };
    g_autoptr(GUri) uri = g_uri_parse(remote.url, G_URI_FLAGS_ENCODED, NULL);
    remote.shown_url = uri ? g_uri_to_string_partial(uri, G_URI_HIDE_USERINFO) : g_strdup("that URL");
    curl_easy_setopt(remote.curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(remote.curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(remote.curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(remote.curl, CURLOPT_NOPROXY, local ? "*" : NULL);
    curl_easy_setopt(remote.curl, CURLOPT_WRITEFUNCTION, on_body);
    go_by_loopback(&remote, local && uri && !g_hostname_is_ip_address(g_uri_get_host(uri)));
    if (token) {
        curl_easy_setopt(remote.curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl_easy_setopt(remote.curl, CURLOPT_XOAUTH2_BEARER, token);
    }
    if (ca_file)
        curl_easy_setopt(remote.curl, CURLOPT_CAINFO, ca_file);
    return g_memdup2(&remote, sizeof remote);
}

Remote *remote_open_directory(const char *directory, GError **error)
{
    Daemon *stored = daemon_open_stored(directory, error);
    return stored ? g_memdup2(&(Remote){ .shown_url = g_strdup(directory), .stored = stored }, sizeof(Remote)) : NULL;
}

void remote_destroy(Remote *remote)
{
    if (remote->stored)
        daemon_close_stored(remote->stored);
    else
        go_by_loopback(remote, false);
    curl_easy_cleanup(remote->curl);
    g_free(remote->url);
    g_free(remote->shown_url);
    g_free(remote);
}

const char *remote_url(const Remote *remote)
{
    return remote->shown_url;
}

static char *time_in_header(CURL *curl, const char *prefix, const char *name)
{
    g_autofree char *key = g_strconcat(prefix, name, NULL);
    struct curl_header *header;
    int64_t time = 0;
    if (curl_easy_header(curl, key, 0, CURLH_HEADER, -1, &header) == CURLHE_OK)
        units_parse_seconds(header->value, &time);
    return text_from_unix_time(time);
}

/* Some formats have no place to say so. */
static void warn_if_widened(CURL *curl, const char *prefix, const char *what)
{
    g_autofree char *key = g_strconcat(prefix, "Widened", NULL);
    if (curl_easy_header(curl, key, 0, CURLH_HEADER, -1, &(struct curl_header *){ NULL }) != CURLHE_OK)
        return;
    g_autofree char *from = time_in_header(curl, prefix, "From");
    g_autofree char *to = time_in_header(curl, prefix, "To");
    (void)fprintf(stderr, "sidelight: history cannot cut the %s so finely, so it was widened: %s to %s\n", what, from,
                  to);
}

GBytes *remote_call(Remote *remote, const char *method, const char *path, const GArray *parameters, GError **error)
{
    if (remote->stored && strcmp(method, "GET") != 0) {
        fail(error, "%s has only history, and this needs a running JVM", remote->shown_url);
        return NULL;
    }
    if (remote->stored)
        return daemon_ask_stored(remote->stored, path, parameters, error);
    g_autofree char *query = parameters ? parameters_encode(parameters) : g_strdup("");
    g_autofree char *url = g_strconcat(remote->url, path, *query ? "?" : "", query, NULL);
    g_autoptr(GString) body = g_string_new(NULL);
    curl_easy_setopt(remote->curl, CURLOPT_URL, url);
    curl_easy_setopt(remote->curl, CURLOPT_CUSTOMREQUEST, method);
    curl_easy_setopt(remote->curl, CURLOPT_WRITEDATA, body);
    CURLcode result = curl_easy_perform(remote->curl);
    if (result == CURLE_COULDNT_CONNECT && remote->detour) { /* it listens on that name's address alone */
        go_by_loopback(remote, false);
        result = curl_easy_perform(remote->curl);
    }
    long status = 0;
    curl_easy_getinfo(remote->curl, CURLINFO_RESPONSE_CODE, &status);
    if (result == CURLE_OK && status == HTTP_OK) {
        warn_if_widened(remote->curl, "X-Sidelight-", "range");
        warn_if_widened(remote->curl, "X-Sidelight-Base-", "base");
        return g_string_free_to_bytes(g_steal_pointer(&body));
    }
    if (result != CURLE_OK)
        fail(error, "cannot reach the sidecar at %s: %s%s", remote->shown_url, curl_easy_strerror(result),
             result == CURLE_PEER_FAILED_VERIFICATION ? "; give its URL by its certificate's name, and --ca-file" : "");
    else if (status == HTTP_UNAUTHORIZED)
        fail_with_code(error, HTTP_ERROR, HTTP_UNAUTHORIZED,
                       "the sidecar at %s wants its token; give that with --token-file", remote->shown_url);
    else
        fail_with_code(error, HTTP_ERROR, (int)status, "%.*s", WORDS_LIMIT,
                       body->len ? g_strchomp(body->str) : "the sidecar gave no reason");
    return NULL;
}

json_t *remote_call_json(Remote *remote, const char *method, const char *path, const GArray *parameters, GError **error)
{
    g_autoptr(GBytes) body = remote_call(remote, method, path, parameters, error);
    json_t *value = body ? json_loadb(g_bytes_get_data(body, NULL), g_bytes_get_size(body), 0, NULL) : NULL;
    if (body && !value)
        fail(error, "%s does not answer as a sidecar does", remote->shown_url);
    return value;
}

int64_t json_nanoseconds(const json_t *object, const char *key)
{
    return llround(json_number_value(json_object_get(object, key)) * (double)SECOND);
}

char *json_time_text(const json_t *object, const char *key)
{
    return text_from_unix_time(json_nanoseconds(object, key) + MILLISECOND / 2);
}
