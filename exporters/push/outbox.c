#include "exporters/push/outbox.h"

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/lock.h"
#include "base/log.h"
#include "exporters/push/spool.h"

#include <errno.h>
#include <inttypes.h>

#define WARNING_PERIOD MINUTE
#define RETRY_DELAY_WHEN_CLOSED (250 * MILLISECOND)

typedef enum { IN_MEMORY, ON_DISK, MEDIUM_COUNT } Medium;

typedef struct {
    SpoolEntry entry;
    GBytes *body; /* NULL while it is on disk */
} Item;

struct Outbox {
    const Settings *settings;
    int spool;
    GMutex mutex;
    GCond changed;
    GQueue waiting[QUEUE_COUNT];
    Item *in_flight[QUEUE_COUNT];
    QueueCounts counts[QUEUE_COUNT];
    size_t used[MEDIUM_COUNT];
    uint64_t last_number;
    int64_t quiet_until;
    bool closed, disk_is_full;
};

static Medium medium_of(const Item *item)
{
    return item->body ? IN_MEMORY : ON_DISK;
}

static size_t cost_of(const SpoolEntry *entry, Medium medium)
{
    return medium == ON_DISK ? spool_disk_bytes(entry) : entry->bytes + sizeof(Item) + sizeof(GList);
}

static void enqueue(Outbox *outbox, SpoolEntry entry, GBytes *body)
{
    Item item = { entry, body ? g_bytes_ref(body) : NULL };
    outbox->used[medium_of(&item)] += cost_of(&entry, medium_of(&item));
    outbox->counts[entry.queue].waiting_bytes += (int64_t)entry.bytes;
    g_queue_push_tail(&outbox->waiting[entry.queue], g_memdup2(&item, sizeof item));
    g_cond_broadcast(&outbox->changed);
}

static void item_destroy(void *data)
{
    Item *item = data;
    if (item->body)
        g_bytes_unref(item->body);
    g_free(item);
}

static void settle(Outbox *outbox, Item *item, ExportOutcome outcome)
{
    QueueCounts *counts = &outbox->counts[item->entry.queue];
    counts->outcomes[outcome]++;
    counts->waiting_bytes -= (int64_t)item->entry.bytes;
    outbox->used[medium_of(item)] -= cost_of(&item->entry, medium_of(item));
    if (medium_of(item) == ON_DISK)
        spool_remove(outbox->spool, &item->entry);
    item_destroy(item);
}

static void warn_now_and_then(Outbox *outbox, const char *what, const char *detail)
{
    if (clock_now() < outbox->quiet_until)
        return;
    outbox->quiet_until = clock_now() + WARNING_PERIOD;
    log_write(LOG_WARN, "%s%s", what, detail);
}

static bool drop_oldest(Outbox *outbox, Medium medium)
{
    GList *oldest = NULL;
    for (ExportQueue queue = 0; queue < QUEUE_COUNT; queue++) {
        GList *link = outbox->waiting[queue].head;
        while (link && medium_of(link->data) != medium)
            link = link->next;
        if (link && (!oldest || ((Item *)link->data)->entry.number < ((Item *)oldest->data)->entry.number))
            oldest = link;
    }
    if (!oldest)
        return false;
    Item *item = oldest->data;
    g_queue_delete_link(&outbox->waiting[item->entry.queue], oldest);
    settle(outbox, item, OUTCOME_DROPPED);
    warn_now_and_then(outbox, "the oldest requests are being dropped; to keep more, raise ",
                      medium == ON_DISK ? "spool.size, or free some of its disk" : "queue.memory or set spool.dir");
    return true;
}

static bool make_room(Outbox *outbox, Medium medium, size_t cost)
{
    size_t limit = (size_t)(medium == ON_DISK ? outbox->settings->spool_size : outbox->settings->queue_memory);
    while (cost <= limit && outbox->used[medium] + cost > limit && drop_oldest(outbox, medium))
        continue;
    return outbox->used[medium] + cost <= limit;
}

static void expire(Outbox *outbox)
{
    int64_t too_old = clock_now() - outbox->settings->spool_max_age;
    for (GQueue *items = outbox->waiting; items < outbox->waiting + QUEUE_COUNT; items++)
        while (items->head && ((Item *)items->head->data)->entry.made_at < too_old)
            settle(outbox, g_queue_pop_head(items), OUTCOME_EXPIRED);
}

static void adopt_spool(Outbox *outbox)
{
    int64_t damaged[QUEUE_COUNT] = { 0 };
    g_autoptr(GArray) entries = spool_list(outbox->spool, damaged, &outbox->last_number);
    for (guint i = 0; i < entries->len; i++)
        enqueue(outbox, g_array_index(entries, SpoolEntry, i), NULL);
    for (ExportQueue queue = 0; queue < QUEUE_COUNT; queue++) {
        outbox->counts[queue].outcomes[OUTCOME_DROPPED] += damaged[queue];
        if (damaged[queue])
            log_write(LOG_WARN, "%" PRId64 " damaged files of %s were removed from the spool", damaged[queue],
                      export_queue_signal(queue));
    }
    if (entries->len > 0)
        log_write(LOG_INFO, "%u requests wait in the spool", entries->len);
    expire(outbox);
    make_room(outbox, ON_DISK, 0);
}

Outbox *outbox_create(const Settings *settings, GError **error)
{
    int spool = settings->spool_dir ? spool_open(settings->spool_dir, error) : -1;
    if (settings->spool_dir && spool < 0)
        return NULL;
    Outbox *outbox = g_new0(Outbox, 1);
    outbox->settings = settings;
    outbox->spool = spool;
    g_mutex_init(&outbox->mutex);
    g_cond_init(&outbox->changed);
    if (spool >= 0)
        adopt_spool(outbox);
    return outbox;
}

void outbox_destroy(Outbox *outbox)
{
    for (ExportQueue queue = 0; queue < QUEUE_COUNT; queue++)
        g_queue_clear_full(&outbox->waiting[queue], item_destroy);
    descriptor_close(&outbox->spool);
    g_cond_clear(&outbox->changed);
    g_mutex_clear(&outbox->mutex);
    g_free(outbox);
}

/* The lock is let go during the write, so that a slow disk holds up no scrape. */
static bool write_to_spool(Outbox *outbox, const SpoolEntry *entry, GBytes *body)
{
    if (outbox->spool < 0 || !make_room(outbox, ON_DISK, cost_of(entry, ON_DISK)))
        return false;
    g_mutex_unlock(&outbox->mutex);
    bool written = spool_write(outbox->spool, entry, body);
    int cause = errno;
    g_mutex_lock(&outbox->mutex);
    outbox->disk_is_full = !written && (cause == ENOSPC || cause == EDQUOT);
    if (!written)
        warn_now_and_then(outbox, "cannot write to the spool, so requests wait in memory: ", g_strerror(cause));
    return written;
}

void outbox_add(Outbox *outbox, ExportQueue queue, GBytes *body)
{
    LOCK_SCOPE(&outbox->mutex);
    SpoolEntry entry = { ++outbox->last_number, queue, clock_now(), g_bytes_get_size(body) };
    expire(outbox);
    bool written = write_to_spool(outbox, &entry, body);
    /* With both the disk and the memory full, the oldest is on the disk. */
    while (!written && outbox->disk_is_full &&
           outbox->used[IN_MEMORY] + cost_of(&entry, IN_MEMORY) > (size_t)outbox->settings->queue_memory &&
           drop_oldest(outbox, ON_DISK))
        written = write_to_spool(outbox, &entry, body);
    if (written) {
        enqueue(outbox, entry, NULL);
    } else if (make_room(outbox, IN_MEMORY, cost_of(&entry, IN_MEMORY))) {
        enqueue(outbox, entry, body);
    } else {
        outbox->counts[queue].outcomes[OUTCOME_DROPPED]++;
        warn_now_and_then(outbox, "a request does not fit into queue.memory and was dropped; raise that", "");
    }
}

void outbox_count_drop(Outbox *outbox, ExportQueue queue)
{
    LOCK_SCOPE(&outbox->mutex);
    outbox->counts[queue].outcomes[OUTCOME_DROPPED]++;
}

QueueCounts outbox_counts(Outbox *outbox, ExportQueue queue)
{
    LOCK_SCOPE(&outbox->mutex);
    return outbox->counts[queue];
}

GBytes *outbox_take(Outbox *outbox, ExportQueue queue)
{
    LOCK_SCOPE(&outbox->mutex);
    for (;;) {
        expire(outbox);
        Item *item = outbox->in_flight[queue] = g_queue_pop_head(&outbox->waiting[queue]);
        if (!item && outbox->closed)
            return NULL;
        if (!item) {
            g_cond_wait(&outbox->changed, &outbox->mutex);
            continue;
        }
        g_mutex_unlock(&outbox->mutex);
        GBytes *body = item->body ? g_bytes_ref(item->body) : spool_read(outbox->spool, &item->entry);
        g_mutex_lock(&outbox->mutex);
        if (body)
            return body;
        warn_now_and_then(outbox, "a file of the spool is damaged or gone, and was dropped", "");
        settle(outbox, item, OUTCOME_DROPPED);
    }
}

void outbox_settle(Outbox *outbox, ExportQueue queue, ExportOutcome outcome)
{
    LOCK_SCOPE(&outbox->mutex);
    settle(outbox, g_steal_pointer(&outbox->in_flight[queue]), outcome);
    if (outcome == OUTCOME_SENT)
        outbox->counts[queue].last_success = clock_now();
}

static bool waits_in_memory(const Outbox *outbox, ExportQueue queue)
{
    for (const GList *link = outbox->waiting[queue].head; link; link = link->next)
        if (medium_of(link->data) == IN_MEMORY)
            return true;
    return false;
}

bool outbox_retry_later(Outbox *outbox, ExportQueue queue, int64_t delay, bool asked_by_backend)
{
    LOCK_SCOPE(&outbox->mutex);
    g_queue_push_head(&outbox->waiting[queue], g_steal_pointer(&outbox->in_flight[queue]));
    outbox->counts[queue].retries++;
    for (int64_t began = clock_now();;) {
        if (outbox->closed && !waits_in_memory(outbox, queue))
            return false;
        int64_t until = began + (outbox->closed && !asked_by_backend ? MIN(delay, RETRY_DELAY_WHEN_CLOSED) : delay);
        if (clock_now() >= until)
            return true;
        g_cond_wait_until(&outbox->changed, &outbox->mutex, until / MICROSECOND + 1);
    }
}

/* A disk that was full may have room by now. */
static void move_to_spool(Outbox *outbox, Item *item)
{
    size_t cost = cost_of(&item->entry, ON_DISK);
    if (!item->body || outbox->used[ON_DISK] + cost > (size_t)outbox->settings->spool_size ||
        !spool_write(outbox->spool, &item->entry, item->body))
        return;
    outbox->used[IN_MEMORY] -= cost_of(&item->entry, IN_MEMORY);
    outbox->used[ON_DISK] += cost;
    g_clear_pointer(&item->body, g_bytes_unref);
}

bool outbox_is_all_on_disk(Outbox *outbox)
{
    LOCK_SCOPE(&outbox->mutex);
    return outbox->closed && outbox->used[IN_MEMORY] == 0;
}

void outbox_close(Outbox *outbox)
{
    LOCK_SCOPE(&outbox->mutex);
    for (ExportQueue queue = 0; queue < QUEUE_COUNT && outbox->spool >= 0; queue++)
        for (const GList *link = outbox->waiting[queue].head; link; link = link->next)
            move_to_spool(outbox, link->data);
    outbox->closed = true;
    g_cond_broadcast(&outbox->changed);
}
