#include "agent/protocol.h"
#include "session/label_area.h"

#include <string.h>

static void put(GByteArray *area, LabelValueType type, const char *key, const void *value, size_t bytes)
{
    LabelHeader header = { (uint8_t)type, (uint8_t)strlen(key), (uint16_t)bytes };
    g_byte_array_append(area, (const uint8_t *)&header, sizeof header);
    g_byte_array_append(area, (const uint8_t *)key, header.key_bytes);
    g_byte_array_append(area, value, header.value_bytes);
}

static const char *name_in(LabelReader *reader, const GByteArray *area, size_t bytes)
{
    return label_set_get(label_area_read(reader, 1, area->data, bytes)->labels, LABEL_THREAD_NAME);
}

static void test_labels_and_ids_are_told_apart(void)
{
    static LabelReader reader;
    g_autoptr(GByteArray) area = g_byte_array_new();
    put(area, LABEL_VALUE_NUMBER, "thread.virtual_id", (uint64_t[]){ 7 }, 8);
    put(area, LABEL_VALUE_NUMBER, "thread.virtual_id", (uint64_t[]){ 9, 9 }, 16); /* too long for one */
    put(area, LABEL_VALUE_TEXT, "no.such.label", "x", 1);
    put(area, LABEL_VALUE_TEXT, "thread.state", "odd", 3);
    put(area, LABEL_VALUE_TEXT, "endpoint", "odd", 3);
    put(area, LABEL_VALUE_TEXT, THREAD_NAME_KEY, "main\0\0\0", 7);
    const KnownLabels *known = label_area_read(&reader, 1, area->data, area->len);
    g_assert_true(known->ids.virtual_thread == 7);
    g_assert_cmpstr(label_set_get(known->labels, LABEL_THREAD_NAME), ==, "main");
    g_assert_true(stack_caller(known->labels) == NO_LABELS);
    label_reader_clear(&reader);
    g_assert_cmpuint(stacks_memory(), ==, 0);
}

static void test_a_changed_value_is_read_anew_and_a_cut_one_left_out(void)
{
    static LabelReader reader;
    g_autoptr(GByteArray) area = g_byte_array_new();
    put(area, LABEL_VALUE_TEXT, THREAD_NAME_KEY, "old", 3);
    g_assert_cmpstr(name_in(&reader, area, area->len), ==, "old");
    area->data[area->len - 1] = 'e';
    g_assert_cmpstr(name_in(&reader, area, area->len), ==, "ole");
    for (size_t bytes = 0; bytes < area->len; bytes++)
        g_assert_cmpstr(name_in(&reader, area, bytes), ==, "");
    put(area, LABEL_VALUE_NUMBER, THREAD_NAME_KEY, &(uint64_t){ 42 }, 8);
    g_assert_cmpstr(name_in(&reader, area, area->len), ==, "42");
    label_reader_clear(&reader);
}

int main(int count, char **arguments)
{
    g_test_init(&count, &arguments, NULL);
    g_test_add_func("/label-area/labels-and-ids", test_labels_and_ids_are_told_apart);
    g_test_add_func("/label-area/changed-and-cut", test_a_changed_value_is_read_anew_and_a_cut_one_left_out);
    return g_test_run();
}
