/* remote.h: the HTTP client through which a command talks to a sidecar.
 * Ownership: it copies its arguments, and the caller releases each reply.
 * Threads: one at a time.
 * Memory: a reply is refused past 256 MiB. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

typedef struct Remote Remote;

/* The token and the file of certificates may be NULL. A local sidecar is never asked through a proxy. */
Remote *remote_create(const char *url, bool local, const char *token, const char *ca_file);
/* One that answers as a sidecar would that had only this history.dir. */
Remote *remote_open_directory(const char *directory, GError **error);
void remote_destroy(Remote *remote);
const char *remote_url(const Remote *remote);

/* parameters may be NULL. An error has the sidecar's words, and its HTTP status as the code; 0 if there was none. */
GBytes *remote_call(Remote *remote, const char *method, const char *path, const GArray *parameters, GError **error);
json_t *remote_call_json(Remote *remote, const char *method, const char *path, const GArray *parameters,
                         GError **error);

/* "" if the object has no such text. */
static inline const char *json_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static inline int64_t json_whole(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

int64_t json_nanoseconds(const json_t *object, const char *key); /* of a number of seconds */
char *json_time_text(const json_t *object, const char *key);     /* of Unix seconds; the caller frees it */
