#include "exporters/push/outbox.h"

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/lock.h"
#include "base/log.h"
#include "exporters/push/spool.h"

#include <errno.h>
#include <inttypes.h>

#define WARNING_PERIOD MINUTE
#define CLOSED_RETRY (250 * MILLISECOND)

typedef enum { IN_MEMORY, ON_DISK, PLACE_COUNT } Place;

typedef struct {
    SpoolEntry entry;
    GBytes *body; /* NULL while it is on disk */
} Item;

struct Outbox {
    const Settings *settings;
    int spool;
    GMutex mutex;
    GCond changed;
    GQueue waiting[LANE_COUNT];
    Item *in_flight[LANE_COUNT];
    LaneCounts counts[LANE_COUNT];
    size_t used[PLACE_COUNT];
    uint64_t last_number;
    int64_t quiet_until;
    bool closed, disk_is_full;
};

static Place place_of(const Item *item)
{
    return item->body ? IN_MEMORY : ON_DISK;
}

static size_t cost_of(const SpoolEntry *entry, Place place)
{
    return place == ON_DISK ? spool_disk_bytes(entry) : entry->bytes + sizeof(Item) + sizeof(GList);
}

static void enqueue(Outbox *outbox, SpoolEntry entry, GBytes *body)
{
    Item item = { entry, body ? g_bytes_ref(body) : NULL };
    outbox->used[place_of(&item)] += cost_of(&entry, place_of(&item));
    outbox->counts[entry.lane].waiting_bytes += (int64_t)entry.bytes;
    g_queue_push_tail(&outbox->waiting[entry.lane], g_memdup2(&item, sizeof item));
    g_cond_broadcast(&outbox->changed);
}

static void item_destroy(void *data)
{
    Item *item = data;
    if (item->body)
        g_bytes_unref(item->body);
    g_free(item);
}

static void settle(Outbox *outbox, Item *item, Fate fate)
{
    LaneCounts *counts = &outbox->counts[item->entry.lane];
    counts->fates[fate]++;
    counts->waiting_bytes -= (int64_t)item->entry.bytes;
    outbox->used[place_of(item)] -= cost_of(&item->entry, place_of(item));
    if (place_of(item) == ON_DISK)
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

static bool drop_oldest(Outbox *outbox, Place place)
{
    GList *oldest = NULL;
    for (Lane lane = 0; lane < LANE_COUNT; lane++) {
        GList *link = outbox->waiting[lane].head;
        while (link && place_of(link->data) != place)
            link = link->next;
        if (link && (!oldest || ((Item *)link->data)->entry.number < ((Item *)oldest->data)->entry.number))
            oldest = link;
    }
    if (!oldest)
        return false;
    Item *item = oldest->data;
    g_queue_delete_link(&outbox->waiting[item->entry.lane], oldest);
    settle(outbox, item, FATE_DROPPED);
    warn_now_and_then(outbox, "the oldest requests are being dropped; to keep more, raise ",
                      place == ON_DISK ? "spool.size, or free some of its disk" : "queue.memory or set spool.dir");
    return true;
}

static bool make_room(Outbox *outbox, Place place, size_t cost)
{
    size_t limit = (size_t)(place == ON_DISK ? outbox->settings->spool_size : outbox->settings->queue_memory);
    while (cost <= limit && outbox->used[place] + cost > limit && drop_oldest(outbox, place))
        continue;
    return outbox->used[place] + cost <= limit;
}

static void expire(Outbox *outbox)
{
    int64_t too_old = clock_now() - outbox->settings->spool_max_age;
    for (GQueue *queue = outbox->waiting; queue < outbox->waiting + LANE_COUNT; queue++)
        while (queue->head && ((Item *)queue->head->data)->entry.made_at < too_old)
            settle(outbox, g_queue_pop_head(queue), FATE_EXPIRED);
}

static void adopt_spool(Outbox *outbox)
{
    int64_t damaged[LANE_COUNT] = { 0 };
    g_autoptr(GArray) entries = spool_list(outbox->spool, damaged, &outbox->last_number);
    for (guint i = 0; i < entries->len; i++)
        enqueue(outbox, g_array_index(entries, SpoolEntry, i), NULL);
    for (Lane lane = 0; lane < LANE_COUNT; lane++) {
        outbox->counts[lane].fates[FATE_DROPPED] += damaged[lane];
        if (damaged[lane])
            log_write(LOG_WARN, "%" PRId64 " damaged files of %s were removed from the spool", damaged[lane],
                      lane_signal(lane));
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
    for (Lane lane = 0; lane < LANE_COUNT; lane++)
        g_queue_clear_full(&outbox->waiting[lane], item_destroy);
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

void outbox_add(Outbox *outbox, Lane lane, GBytes *body)
{
    LOCK_SCOPE(&outbox->mutex);
    SpoolEntry entry = { ++outbox->last_number, lane, clock_now(), g_bytes_get_size(body) };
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
        outbox->counts[lane].fates[FATE_DROPPED]++;
        warn_now_and_then(outbox, "a request does not fit into queue.memory and was dropped; raise that", "");
    }
}

void outbox_count_drop(Outbox *outbox, Lane lane)
{
    LOCK_SCOPE(&outbox->mutex);
    outbox->counts[lane].fates[FATE_DROPPED]++;
}

LaneCounts outbox_counts(Outbox *outbox, Lane lane)
{
    LOCK_SCOPE(&outbox->mutex);
    return outbox->counts[lane];
}

GBytes *outbox_take(Outbox *outbox, Lane lane)
{
    LOCK_SCOPE(&outbox->mutex);
    for (;;) {
        expire(outbox);
        Item *item = outbox->in_flight[lane] = g_queue_pop_head(&outbox->waiting[lane]);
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
        settle(outbox, item, FATE_DROPPED);
    }
}

void outbox_settle(Outbox *outbox, Lane lane, Fate fate)
{
    LOCK_SCOPE(&outbox->mutex);
    settle(outbox, g_steal_pointer(&outbox->in_flight[lane]), fate);
    if (fate == FATE_SENT)
        outbox->counts[lane].last_success = clock_now();
}

static bool waits_in_memory(const Outbox *outbox, Lane lane)
{
    for (const GList *link = outbox->waiting[lane].head; link; link = link->next)
        if (place_of(link->data) == IN_MEMORY)
            return true;
    return false;
}

bool outbox_retry_later(Outbox *outbox, Lane lane, int64_t delay, bool asked_by_backend)
{
    LOCK_SCOPE(&outbox->mutex);
    g_queue_push_head(&outbox->waiting[lane], g_steal_pointer(&outbox->in_flight[lane]));
    outbox->counts[lane].retries++;
    for (int64_t began = clock_now();;) {
        if (outbox->closed && !waits_in_memory(outbox, lane))
            return false;
        int64_t until = began + (outbox->closed && !asked_by_backend ? MIN(delay, CLOSED_RETRY) : delay);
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
    for (Lane lane = 0; lane < LANE_COUNT && outbox->spool >= 0; lane++)
        for (const GList *link = outbox->waiting[lane].head; link; link = link->next)
            move_to_spool(outbox, link->data);
    outbox->closed = true;
    g_cond_broadcast(&outbox->changed);
}
