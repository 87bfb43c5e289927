#include "http/access.h"

#include "base/descriptor.h"
#include "base/error.h"

#include <string.h>

#define BEARER "Bearer "
#define BASIC "Basic "

/* Digests are compared, so that the time taken tells nothing of the token. */
static bool same_secret(const char *a, const char *b)
{
    g_autofree char *first = g_compute_checksum_for_string(G_CHECKSUM_SHA256, a, -1);
    g_autofree char *second = g_compute_checksum_for_string(G_CHECKSUM_SHA256, b, -1);
    return strcmp(first, second) == 0;
}

/* A browser cannot be told to send a bearer token, but it asks for a password. The user's name is ignored. */
static char *shown_token(const char *authorization)
{
    if (g_ascii_strncasecmp(authorization, BEARER, strlen(BEARER)) == 0)
        return g_strstrip(g_strdup(authorization + strlen(BEARER)));
    if (g_ascii_strncasecmp(authorization, BASIC, strlen(BASIC)) != 0)
        return NULL;
    gsize length;
    g_autofree guchar *decoded = g_base64_decode(authorization + strlen(BASIC), &length);
    g_autofree char *pair = g_strndup((const char *)decoded, length);
    return pair && strchr(pair, ':') ? g_strdup(strchr(pair, ':') + 1) : NULL;
}

/* The file is read each time, so that a new token counts at once. */
static bool has_token(const Settings *settings, const char *authorization)
{
    g_autofree char *shown = authorization ? shown_token(authorization) : NULL;
    if (!shown)
        return false;
    g_autofree char *token = descriptor_read_secret(settings->http_token_file);
    return token && *token && same_secret(token, shown);
}

bool access_check_token_file(const Settings *settings, GError **error)
{
    g_autofree char *token = settings->http_token_file ? descriptor_read_secret(settings->http_token_file) : NULL;
    if (settings->http_token_file && (!token || !*token || strpbrk(token, "\r\n")))
        return fail(error, "http.token-file: %s must hold the token, on one line", settings->http_token_file);
    return true;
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

/* Another site can point its own name at 127.0.0.1, and so pass for our origin. It cannot own these names. */
static bool names_this_machine(const char *host)
{
    g_autofree char *name = g_strndup(host ? host : "", host ? strcspn(host, ":") : 0);
    return !host || *host == '[' || g_hostname_is_ip_address(name) || g_ascii_strcasecmp(name, "localhost") == 0;
}

static const char *control_refusal(const Settings *settings, const Request *request)
{
    if (settings->http_control == CONTROL_OFF)
        return "http.control is off";
    if (is_from_another_site(request))
        return "another site's page may not change anything";
    if (settings->http_control == CONTROL_LOOPBACK && !request->from_loopback)
        return "only loopback clients may change anything; use kubectl port-forward, or set http.control: token";
    if (!settings->http_token_file && !names_this_machine(request->host))
        return "without a token, this route must be addressed as localhost or by IP address";
    return NULL;
}

bool access_check(const Settings *settings, const Request *request, Right needed, Reply *refusal)
{
    if (needed != RIGHT_NONE && settings->http_token_file && !has_token(settings, request->authorization)) {
        *refusal =
            reply_error(HTTP_UNAUTHORIZED, "send the token of http.token-file as \"Authorization: Bearer TOKEN\"");
        reply_header(refusal, "WWW-Authenticate",
                     strcmp(request->path, "/") == 0 ? "Basic realm=\"Sidelight: the token is the password\""
                                                     : "Bearer");
        return false;
    }
    const char *cause = needed == RIGHT_CONTROL ? control_refusal(settings, request) : NULL;
    if (cause)
        *refusal = reply_error(HTTP_FORBIDDEN, "%s", cause);
    return !cause;
}
