#include "exporters/method_table.h"

#include <string.h>

static MethodSum *sum_named(GPtrArray *table, GHashTable *by_name, const char *name)
{
    MethodSum *sum = g_hash_table_lookup(by_name, name);
    if (!sum) {
        g_ptr_array_add(table, sum = g_memdup2(&(MethodSum){ .name = name }, sizeof *sum));
        g_hash_table_insert(by_name, (void *)(uintptr_t)name, sum);
    }
    return sum;
}

GPtrArray *method_table_create(const Profile *profile)
{
    GPtrArray *table = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) by_name = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < profile->rows->len; i++) {
        const Row *row = profile_row(profile, i);
        int64_t value = row->values[profile->shown_column], base = row->base[profile->shown_column];
        bool self_is_owed = true;
        for (StackId stack = row->stack; stack != NO_STACK && (value > 0 || base > 0); stack = stack_caller(stack)) {
            MethodSum *sum = sum_named(table, by_name, stack_leaf(stack)->name);
            /* The method that allocates or waits says more than the class does. */
            if (self_is_owed && (stack_leaf(stack)->kind != FRAME_CLASS || stack_caller(stack) == NO_STACK)) {
                sum->self = add_saturating(sum->self, value);
                sum->base_self = add_saturating(sum->base_self, base);
                self_is_owed = false;
            }
            if (sum->last_row != i + 1) {
                sum->total = add_saturating(sum->total, value);
                sum->base_total = add_saturating(sum->base_total, base);
            }
            sum->last_row = i + 1;
        }
    }
    return table;
}

static int64_t rank(const MethodSum *sum, bool by_self)
{
    return by_self ? ABS(sum->self - sum->base_self) : ABS(sum->total - sum->base_total);
}

static int compare_sums(const void *left, const void *right, void *by_self)
{
    const MethodSum *a = *(const MethodSum *const *)left, *b = *(const MethodSum *const *)right;
    bool by_own = rank(a, by_self) != rank(b, by_self) ? by_self != NULL : !by_self;
    int64_t first = rank(a, by_own), second = rank(b, by_own);
    return first != second ? (first < second) - (first > second) : strcmp(a->name, b->name);
}

void method_table_sort(GPtrArray *table, bool by_self)
{
    g_ptr_array_sort_with_data(table, compare_sums, GINT_TO_POINTER(by_self));
}
