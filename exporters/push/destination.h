/* destination.h: where an export queue's requests go, and with which credentials.
 * Ownership: it borrows the settings, which must outlive it. The caller frees what the functions return.
 * Threads: any, since it never changes. */
#pragma once
#include "config/settings.h"
#include "exporters/push/answer.h"
#include "exporters/push/export_queue.h"

typedef struct {
    ExportQueue queue;
    AnswerKind kind;
    char *url, *shown_url; /* the second has no credentials and no query */
    bool compress;
    int64_t timeout;
    const char *ca_file, *cert_file, *key_file;
    const Settings *settings;
} Destination;

/* NULL if the settings send nothing there. */
Destination *destination_create(const Settings *settings, ExportQueue queue);
void destination_destroy(Destination *destination);
/* The users' headers, as Attributes. Files are read on each call, so a rotated secret is picked up. */
GArray *destination_headers(const Destination *destination, GError **error);
/* A backend may quote our credentials. Returns its words without them. */
char *destination_redact(const Destination *destination, const GArray *headers, const char *words);
