#include "http/access.h"

#include "base/descriptor.h"
#include "base/error.h"

#include <string.h>

#define BEARER "Bearer "

/* Digests are compared, so that the time taken tells nothing of the token. */
static bool same_secret(const char *a, const char *b)
{
    g_autofree char *first = g_compute_checksum_for_string(G_CHECKSUM_SHA256, a, -1);
    g_autofree char *second = g_compute_checksum_for_string(G_CHECKSUM_SHA256, b, -1);
    return strcmp(first, second) == 0;
}

/* A browser cannot be told to send a bearer token, but it asks for a password. The user's name is ignored. */
static char *shown_token(const Request *request)
{
    if (request->authorization && g_ascii_strncasecmp(request->authorization, BEARER, strlen(BEARER)) == 0)
        return g_strstrip(g_strdup(request->authorization + strlen(BEARER)));
    return g_strdup(request->password);
}

/* The file is read each time, so that a new token counts at once. */
static bool has_token(const Settings *settings, const Request *request)
{
    g_autofree char *shown = shown_token(request);
    if (!shown)
        return false;
    g_autofree char *token = descriptor_read_line(settings->http_token_file, NULL);
    return token && *token && same_secret(token, shown);
}

bool access_check_token_file(const Settings *settings, GError **error)
{
    if (!settings->http_token_file)
        return true;
    g_autofree char *token = descriptor_read_line(settings->http_token_file, error);
    if (token && (*token || fail(error, "%s is empty", settings->http_token_file)))
        return true;
    g_prefix_error(error, "http.token-file: ");
    return false;
}

static bool is_from_another_site(const Request *request)
{
    /* The browser knows best: behind a proxy, the origin is not our host. */
    if (g_strcmp0(request->fetch_site, "same-origin") == 0)
        return false;
    g_autofree char *own_origin = g_strconcat(request->secure ? "https://" : "http://", request->host, NULL);
    return (request->origin && g_ascii_strcasecmp(request->origin, own_origin) != 0) ||
           (request->fetch_site && strcmp(request->fetch_site, "none") != 0);
}

/* The Host header without its port and brackets. Empty if there is none, or if it is malformed. */
static char *host_name(const Request *request)
{
    const char *host = request->host ? request->host : "";
    bool bracketed = *host == '[';
    size_t length = strcspn(host + bracketed, bracketed ? "]" : ":");
    const char *rest = host + bracketed + length;
    if (bracketed && *rest++ != ']')
        return g_strdup("");
    bool ends_well = !*rest || (*rest == ':' && !rest[1 + strspn(rest + 1, G_CSET_DIGITS)]);
    return g_ascii_strdown(host + bracketed, ends_well ? (gssize)length : 0);
}

/* A proxy on this machine relays strangers over loopback, but they have asked for another host. */
static bool is_loopback_client(const Request *request)
{
    g_autofree char *name = host_name(request);
    return request->from_loopback &&
           g_strv_contains((const char *const[]){ "localhost", "127.0.0.1", "::1", NULL }, name);
}

/* Another site can point its own name at 127.0.0.1, and so pass for our origin. It cannot own these names. */
static bool names_this_machine(const Settings *settings, const Request *request)
{
    g_autofree char *name = host_name(request);
    return !request->host || g_hostname_is_ip_address(name) || strcmp(name, "localhost") == 0 ||
           g_ascii_strcasecmp(name, settings->listen.host) == 0;
}

static const char *read_refusal(const Settings *settings, const Request *request)
{
    if (settings->http_token_file)
        return NULL;
    if (settings->http_read == READ_LOOPBACK && !is_loopback_client(request))
        return "only loopback clients may read this; ask for localhost, as through kubectl port-forward, or set a "
               "token, or http.read: any (the chart's exposeProfiles)";
    if (request->listens_on_loopback && !names_this_machine(settings, request))
        return "without a token, this sidecar must be addressed as localhost or by IP address";
    return NULL;
}

static const char *control_refusal(const Settings *settings, const Request *request)
{
    if (settings->http_control == CONTROL_OFF)
        return "http.control is off, so this sidecar changes nothing; set it to loopback or token";
    if (is_from_another_site(request))
        return "another site's page may not change anything";
    if (settings->http_control == CONTROL_LOOPBACK && !is_loopback_client(request))
        return "only loopback clients may change anything; ask for localhost, as through kubectl port-forward, or set "
               "http.control: token";
    return NULL;
}

bool access_check(const Settings *settings, const Request *request, Right needed, Reply *refusal)
{
    if (needed != RIGHT_NONE && settings->http_token_file && !has_token(settings, request)) {
        bool is_page = strcmp(request->path, "/") == 0;
        *refusal = reply_error(
            HTTP_UNAUTHORIZED, "%s",
            is_page ? "reload this page, and give the token of http.token-file as the password, with any user name"
                    : "send the token of http.token-file as \"Authorization: Bearer TOKEN\"");
        reply_header(refusal, "WWW-Authenticate",
                     is_page ? "Basic realm=\"Sidelight: the token is the password\"" : "Bearer");
        return false;
    }
    const char *cause = needed == RIGHT_CONTROL ? control_refusal(settings, request)
                        : needed == RIGHT_READ  ? read_refusal(settings, request)
                                                : NULL;
    if (cause)
        *refusal = reply_error(HTTP_FORBIDDEN, "%s", cause);
    return !cause;
}
