/* A made-up code cache with room for one blob, which is freed or replaced between two batches. */
#include "hotspot/blobs.h"
#include "page.h"

#include <stddef.h>

#define PC (PAGE_ADDRESS + offsetof(Cache, blob.code) + 8)

typedef struct {
    uint64_t used;
    struct Header {
        uint64_t name;
        int32_t size, code_offset;
        uint8_t code[64];
    } blob;
    uint8_t segment_map;
    char name[8];
} Cache;

typedef struct {
    union {
        Cache cache;
        uint8_t page[PAGE_BYTES];
    };
    Layout layout;
    CodeHeaps heaps;
    Blobs *blobs;
} Rig;

/* Leaves PC known from a sample. */
static void set_up(Rig *rig, G_GNUC_UNUSED const void *unused)
{
    rig->cache =
        (Cache){ .used = 1,
                 .blob = { PAGE_ADDRESS + offsetof(Cache, name), sizeof(struct Header), offsetof(struct Header, code) },
                 .name = "stub" };
    rig->layout = (Layout){ .block_bytes = offsetof(Cache, blob),
                            .block_used = { .bytes = 1 },
                            .blob_size = { offsetof(struct Header, size), 4 },
                            .blob_code_begin = ABSENT,
                            .blob_code_offset = { offsetof(struct Header, code_offset), 4 } };
    CodeHeap heap = { .segment_map = PAGE_ADDRESS + offsetof(Cache, segment_map),
                      .reserved = { PAGE_ADDRESS, PAGE_ADDRESS + offsetof(Cache, segment_map) },
                      .segment_shift = 7 };
    rig->heaps = (CodeHeaps){ memory_create(read_page, rig->page), &rig->layout, { heap }, 1 };
    rig->blobs = blobs_create(&rig->heaps);
    memory_start_epoch(rig->heaps.memory);
    Blob *blob = blobs_find(rig->blobs, PC);
    g_assert_nonnull(blob);
    blobs_keep_site(rig->blobs, blob, PC, g_new0(Site, 1));
    memory_start_epoch(rig->heaps.memory);
    blobs_distrust(rig->blobs);
}

static void tear_down(Rig *rig, G_GNUC_UNUSED const void *unused)
{
    blobs_destroy(rig->blobs);
    memory_destroy(rig->heaps.memory);
}

static void test_freed_code_is_not_found(Rig *rig, G_GNUC_UNUSED const void *unused)
{
    rig->cache.used = 0;
    g_assert_null(blobs_find(rig->blobs, PC));
}

static void test_an_address_of_replaced_code_is_nobodys_for_a_while(Rig *rig, G_GNUC_UNUSED const void *unused)
{
    rig->cache.blob.size -= 8;
    g_assert_null(blobs_find(rig->blobs, PC));
    g_assert_nonnull(blobs_find(rig->blobs, PC + 1));
    memory_start_epoch(rig->heaps.memory);
    memory_start_epoch(rig->heaps.memory);
    g_assert_true(blobs_find(rig->blobs, PC) == blobs_find(rig->blobs, PC + 1));
}

static void test_an_address_of_code_that_was_seen_long_ago_is_in_doubt(Rig *rig, G_GNUC_UNUSED const void *unused)
{
    for (int batch = 0; batch < 10; batch++)
        memory_start_epoch(rig->heaps.memory);
    rig->cache.blob.size -= 8;
    const Blob *blob = blobs_find(rig->blobs, PC);
    g_assert_true(blobs_may_mean_replaced(rig->blobs, blob, PC));
    g_assert_false(blobs_may_mean_replaced(rig->blobs, blob, PC + 1));
}

int main(int count, char **arguments)
{
    g_test_init(&count, &arguments, NULL);
    g_test_add("/blobs/freed", Rig, NULL, set_up, test_freed_code_is_not_found, tear_down);
    g_test_add("/blobs/replaced", Rig, NULL, set_up, test_an_address_of_replaced_code_is_nobodys_for_a_while,
               tear_down);
    g_test_add("/blobs/replaced-later", Rig, NULL, set_up, test_an_address_of_code_that_was_seen_long_ago_is_in_doubt,
               tear_down);
    return g_test_run();
}
