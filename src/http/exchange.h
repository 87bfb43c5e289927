/* exchange.h: a request and its reply, as routes see them. */
#pragma once
#include "base/attributes.h"
#include "daemon/registry.h"
#include "exporters/formats/body.h"
#include "query/parameters.h"

enum {
    HTTP_OK = 200,
    HTTP_BAD_REQUEST = 400,
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_BAD_METHOD = 405,
    HTTP_CONFLICT = 409,
    HTTP_TOO_MANY = 429,
    HTTP_UNAVAILABLE = 503,
};

#define PLAIN_TEXT "text/plain; charset=utf-8"

typedef struct {
    Registry *registry;
    const char *method, *path;
    GArray *parameters;                                     /* of Attribute, decoded; keys may repeat */
    const char *host, *origin, *fetch_site, *authorization; /* headers, or NULL */
    bool from_loopback;                                     /* both ends are 127.0.0.1 or ::1 */
    bool listens_on_loopback, secure;
    /* Sleeps. Returns false if the client has hung up, or the sidecar is stopping. */
    bool (*wait_until)(int64_t time, void *context);
    void *context;
} Request;

typedef struct {
    unsigned status;
    const char *content_type;
    GBytes *body;
    GArray *headers;      /* of Attribute, or NULL; nothing in them comes from the request or a JVM */
    size_t expanded_size; /* as in Content */
} Reply;

Reply reply_with(const char *content_type, GBytes *body); /* takes the body */
Reply reply_error(unsigned status, const char *format, ...) G_GNUC_PRINTF(2, 3);
Reply reply_query_error(const GError *error); /* for the errors of collector/query.h */
void reply_header(Reply *reply, const char *name, const char *value);
Reply reply_steal(Reply *reply); /* leaves it empty */
void reply_clear(Reply *reply);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reply, reply_clear)
