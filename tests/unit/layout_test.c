/* Made-up tables that describe every field, and give one of them the type under test. */
#include "hotspot/layout.h"

#include <fcntl.h>
#include <stddef.h>
#include <string.h>
#include <unistd.h>

#define TESTED "CodeBlob::_frame_complete_offset"

typedef struct {
    const char *owner, *field, *type;
    uint64_t is_static, value;
} Row;

static VmTable describe(const GArray *rows)
{
    return (VmTable){ (uintptr_t)rows->data,    sizeof(Row),         offsetof(Row, owner), offsetof(Row, field),
                      offsetof(Row, is_static), offsetof(Row, value) };
}

static bool read_with_type(Layout *layout, Memory *memory, const char *type, GError **error)
{
#define NAMES(member, names) names,
    // NOLINTNEXTLINE(bugprone-suspicious-missing-comma): long lists of names go on in the next line.
    static const char *const all[] = { HOTSPOT_LAYOUT(NAMES, NAMES) HOTSPOT_INTEGERS(NAMES, NAMES) };
    static const Row integers[] = { { "int", .value = 4 }, { "int16_t", .value = 2 }, { "u2", .value = 2 } };
    g_autoptr(GArray) fields = g_array_new(TRUE, FALSE, sizeof(Row));
    g_autoptr(GArray) constants = g_array_new(TRUE, FALSE, sizeof(Row));
    g_autoptr(GArray) types = g_array_new(TRUE, FALSE, sizeof(Row));
    g_array_append_vals(types, integers, G_N_ELEMENTS(integers));
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++) {
        g_autofree char *name = g_strndup(all[i], strcspn(all[i], " "));
        if (*name == '#' || *name == '=') {
            g_array_append_vals(*name == '#' ? types : constants, &(Row){ g_intern_string(name + 1) }, 1);
            continue;
        }
        g_auto(GStrv) parts = g_strsplit(name, "::", 2);
        Row row = { g_intern_string(parts[0]), g_intern_string(parts[1]), strcmp(name, TESTED) == 0 ? type : "int" };
        g_array_append_val(fields, row);
    }
    memory_start_epoch(memory);
    return layout_read(layout, memory, &(VmTables){ describe(fields), describe(types), describe(constants) }, error);
}

static int64_t value_with_type(Memory *memory, const char *type)
{
    static const int32_t stored = 0x0001ffff;
    Layout layout;
    g_assert_true(read_with_type(&layout, memory, type, NULL));
    return (int64_t)field_value(memory, (uintptr_t)&stored, layout.blob_frame_complete);
}

static void test_a_field_has_the_width_and_sign_of_its_type(void)
{
    int fd = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
    Memory *memory = memory_create_for_descriptor(fd);
    g_assert_cmpint(value_with_type(memory, "int"), ==, 0x1ffff);
    g_assert_cmpint(value_with_type(memory, "const int"), ==, 0x1ffff);
    g_assert_cmpint(value_with_type(memory, "int16_t"), ==, -1);
    g_assert_cmpint(value_with_type(memory, "u2"), ==, 0xffff);
    g_autoptr(GError) error = NULL;
    g_assert_false(read_with_type(&(Layout){ 0 }, memory, "Unknown", &error));
    g_assert_nonnull(strstr(error->message, TESTED));
    memory_destroy(memory);
    close(fd);
}

int main(int count, char **arguments)
{
    g_test_init(&count, &arguments, NULL);
    g_test_add_func("/layout/widths", test_a_field_has_the_width_and_sign_of_its_type);
    return g_test_run();
}
