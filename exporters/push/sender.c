#include "exporters/push/sender.h"

#include "base/attributes.h"
#include "base/clock.h"
#include "base/gzip.h"
#include "base/log.h"

#include <curl/curl.h>
#include <inttypes.h>
#include <string.h>

#define FIRST_BACKOFF (500 * MILLISECOND)
#define REPEAT_PERIOD MINUTE
enum { ANSWER_LIMIT = 4 << 20 };

typedef struct {
    const Destination *destination;
    CURL *curl;
    int64_t backoff, quiet_until;
    ExportStatus last_status;
    char *last_message;
} Sender;

static size_t on_body(const char *data, size_t size, size_t count, void *context)
{
    Answer *answer = context;
    answer->is_cut = answer->body->len + size * count > ANSWER_LIMIT;
    if (answer->is_cut)
        return 0;
    g_byte_array_append(answer->body, (const guint8 *)data, (guint)(size * count));
    return size * count;
}

/* The last of that name, or NULL. gRPC sends its status as a trailer. A proxy's answer to CONNECT is left out. */
static char *copy_header(CURL *curl, const char *name)
{
    const unsigned origins = CURLH_HEADER | CURLH_TRAILER;
    struct curl_header *header;
    bool found = curl_easy_header(curl, name, 0, origins, -1, &header) == CURLHE_OK &&
                 curl_easy_header(curl, name, header->amount - 1, origins, -1, &header) == CURLHE_OK;
    return found ? g_strdup(header->value) : NULL;
}

static void read_headers(CURL *curl, Answer *answer)
{
    curl_off_t retry_after = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &answer->status);
    curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &retry_after);
    answer->retry_after = CLAMP(retry_after, 0, INT32_MAX) * SECOND;
    answer->content_type = copy_header(curl, "content-type");
    answer->grpc_status = copy_header(curl, "grpc-status");
    answer->grpc_message = copy_header(curl, "grpc-message");
    answer->grpc_details = copy_header(curl, "grpc-status-details-bin");
}

/* Rounded up, since 0 is none. */
static int64_t timeout_milliseconds(const Destination *destination)
{
    return (destination->timeout + MILLISECOND - 1) / MILLISECOND;
}

static void set_up(CURL *curl, const Destination *destination)
{
    curl_easy_setopt(curl, CURLOPT_URL, destination->url);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "sidelight/" SIDELIGHT_VERSION " (C)");
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)timeout_milliseconds(destination));
    /* With no timeout, only this finds a peer that has vanished. */
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(curl, CURLOPT_SSLCERT, destination->cert_file);
    curl_easy_setopt(curl, CURLOPT_SSLKEY, destination->key_file);
    if (destination->ca_file) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, destination->ca_file);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
    bool cleartext = g_str_has_prefix(destination->url, "http:");
    if (destination->kind != ANSWER_OTLP_GRPC) {
        curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, CURL_HTTP_VERSION_1_1);
        curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "gzip");
        return;
    }
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION,
                     cleartext ? CURL_HTTP_VERSION_2_PRIOR_KNOWLEDGE : CURL_HTTP_VERSION_2TLS);
    curl_easy_setopt(curl, CURLOPT_HTTPPROXYTUNNEL, 1L);
    /* Before 8.0, libcurl fails on the second request of such a connection. */
    if (cleartext && curl_version_info(CURLVERSION_NOW)->version_num < 0x080000)
        curl_easy_setopt(curl, CURLOPT_FORBID_REUSE, 1L);
}

static struct curl_slist *header_lines(const Destination *destination, const GArray *users)
{
    g_autoptr(GArray) headers = attributes_create();
    attributes_set_all(headers, users);
    g_autofree char *timeout = g_strdup_printf("%" PRId64 "m", timeout_milliseconds(destination));
    if (destination->kind == ANSWER_OTLP_GRPC) {
        attributes_set(headers, "content-type", "application/grpc");
        attributes_set(headers, "te", "trailers");
        attributes_set(headers, "grpc-accept-encoding", "gzip");
        attributes_set(headers, "grpc-timeout", destination->timeout ? timeout : NULL);
        attributes_set(headers, "grpc-encoding", destination->compress ? "gzip" : NULL);
    } else {
        attributes_set(headers, "content-type",
                       destination->kind == ANSWER_PYROSCOPE ? "application/proto" : "application/x-protobuf");
        attributes_set(headers, "content-encoding", destination->compress ? "gzip" : NULL);
    }
    struct curl_slist *lines = curl_slist_append(NULL, "Expect:");
    for (guint i = 0; i < headers->len; i++) {
        const Attribute *header = &g_array_index(headers, Attribute, i);
        g_autofree char *line = g_strconcat(header->key, ": ", header->value, NULL);
        lines = curl_slist_append(lines, line);
    }
    return lines;
}

/* OTLP requests wait compressed, whatever the protocol, so that a spool outlives a change of settings. */
static GBytes *wire_body(const Destination *destination, GBytes *stored)
{
    g_autoptr(GBytes) message = destination->compress || destination->kind == ANSWER_PYROSCOPE
                                    ? g_bytes_ref(stored)
                                    : gzip_expand(stored, GZIP_REQUEST_LIMIT);
    if (!message || destination->kind != ANSWER_OTLP_GRPC)
        return g_steal_pointer(&message);
    guint length = (guint)g_bytes_get_size(message);
    GByteArray *frame = g_byte_array_append(g_byte_array_new(), &(guint8){ destination->compress }, 1);
    g_byte_array_append(frame, (const guint8 *)&(guint32){ GUINT32_TO_BE(length) }, sizeof(guint32));
    return g_byte_array_free_to_bytes(g_byte_array_append(frame, g_bytes_get_data(message, NULL), length));
}

static ExportResult post(const Sender *sender, GBytes *body, const GArray *headers)
{
    CURL *curl = sender->curl;
    g_auto(Answer) answer = { .kind = sender->destination->kind, .body = g_byte_array_new() };
    struct curl_slist *lines = header_lines(sender->destination, headers);
    char problem[CURL_ERROR_SIZE] = "";
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, lines);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)g_bytes_get_size(body));
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, g_bytes_get_data(body, NULL));
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &answer);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, problem);
    CURLcode code = curl_easy_perform(curl);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, NULL);
    curl_slist_free_all(lines);
    read_headers(curl, &answer);
    /* A server that has given its status may reset the stream before it has read the request. */
    if (code != CURLE_OK && !answer.is_cut && !answer.grpc_status && answer.status < 300)
        return (ExportResult){ EXPORT_RETRY, 0, g_strdup(*problem ? problem : curl_easy_strerror(code)) };
    return answer_interpret(&answer);
}

static ExportResult deliver(const Sender *sender, GBytes *stored)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) headers = destination_headers(sender->destination, &error);
    if (!headers)
        return (ExportResult){ EXPORT_RETRY, 0, g_strdup(error->message) };
    g_autoptr(GBytes) body = wire_body(sender->destination, stored);
    if (!body)
        return (ExportResult){ EXPORT_REJECTED, 0, g_strdup("the stored request is damaged") };
    ExportResult result = post(sender, body, headers);
    g_autofree char *message = result.message;
    result.message = message ? destination_redact(sender->destination, headers, message) : NULL;
    return result;
}

/* A change is logged at once, and more of the same once a minute. */
static void report(Sender *sender, const ExportResult *result)
{
    const Destination *destination = sender->destination;
    const char *signal = export_queue_signal(destination->queue);
    bool changed = result->status != sender->last_status;
    bool news = changed || (result->status == EXPORT_REJECTED && g_strcmp0(result->message, sender->last_message) != 0);
    if (result->message && (news || clock_now() >= sender->quiet_until)) {
        static const char *const phrases[] = { "were accepted with a warning", "were rejected",
                                               "cannot be delivered, and will be retried" };
        log_write(result->status == EXPORT_REJECTED ? LOG_ERROR : LOG_WARN, "%s for %s %s: %s", signal,
                  destination->shown_url, phrases[result->status], result->message);
        sender->quiet_until = clock_now() + REPEAT_PERIOD;
        g_free(sender->last_message);
        sender->last_message = g_strdup(result->message);
    } else if (sender->last_status == EXPORT_RETRY && changed) {
        log_write(LOG_INFO, "%s reach %s again", signal, destination->shown_url);
    }
    /* A backend that takes one type of profile and refuses another must not fill the log. */
    if (result->status != EXPORT_ACCEPTED || sender->last_status == EXPORT_RETRY)
        sender->last_status = result->status;
}

static int64_t next_backoff(Sender *sender)
{
    sender->backoff = CLAMP(sender->backoff * 2, FIRST_BACKOFF, LONGEST_RETRY_DELAY);
    return (int64_t)((double)sender->backoff * g_random_double_range(0.5, 1));
}

void sender_run(const Destination *destination, Outbox *outbox)
{
    Sender sender = { .destination = destination, .curl = curl_easy_init() };
    set_up(sender.curl, destination);
    for (bool going = true; going;) {
        GBytes *stored = outbox_take(outbox, destination->queue);
        if (!stored)
            break;
        ExportResult result = deliver(&sender, stored);
        g_bytes_unref(stored);
        report(&sender, &result);
        g_free(result.message);
        if (result.status == EXPORT_RETRY) {
            int64_t backoff = next_backoff(&sender);
            going = outbox_retry_later(outbox, destination->queue, result.delay > 0 ? result.delay : backoff,
                                       result.delay > 0);
        } else {
            sender.backoff = 0;
            outbox_settle(outbox, destination->queue,
                          result.status == EXPORT_ACCEPTED ? OUTCOME_SENT : OUTCOME_REJECTED);
        }
    }
    g_free(sender.last_message);
    curl_easy_cleanup(sender.curl);
}
