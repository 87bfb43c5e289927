/* exchange.h: a request and its reply, as routes see them.
 * Ownership: a Request borrows everything from the server, until the route returns. A Reply owns its body and
 * headers.
 * Threads: the connection's. */
#pragma once
#include "base/attributes.h"
#include "base/http_status.h"
#include "daemon/daemon.h"
#include "exporters/formats/body.h"
#include "query/parameters.h"

#define PLAIN_TEXT "text/plain; charset=utf-8"

typedef struct {
    const Daemon *daemon;
    const char *method, *path;
    GArray *parameters;                                     /* of Attribute, decoded; keys may repeat */
    const char *host, *origin, *fetch_site, *authorization; /* headers, or NULL */
    const char *password;                                   /* of Basic authentication, or NULL */
    bool from_loopback;                                     /* both ends are 127.0.0.1 or ::1 */
    bool listens_on_loopback, secure;
    Cancellation cancellation; /* comes when the client hangs up, or the sidecar stops */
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
Reply reply_query_error(const GError *error); /* for the errors of query/problem.h */
void reply_header(Reply *reply, const char *name, const char *value);
void reply_time_header(Reply *reply, const char *name, int64_t time);                 /* in Unix seconds */
void reply_coverage_headers(Reply *reply, const GPtrArray *windows, EventSet events); /* from and to */
Reply reply_steal(Reply *reply);                                                      /* leaves it empty */
void reply_clear(Reply *reply);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reply, reply_clear)
