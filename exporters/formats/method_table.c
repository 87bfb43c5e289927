#include "exporters/formats/method_table.h"

#include "model/own_code.h"

#include <string.h>

/* With its entries in the table and in the index. */
enum { SUM_BYTES = sizeof(MethodSum) + 64 };

static MethodSum *sum_named(GPtrArray *table, GHashTable *by_name, const Frame *frame)
{
    const char *name = frame->name;
    MethodSum *sum = g_hash_table_lookup(by_name, name);
    if (!sum) {
        g_ptr_array_add(table,
                        sum = g_memdup2(&(MethodSum){ .name = name, .is_own = frame_is_own(frame) }, sizeof *sum));
        g_hash_table_insert(by_name, (void *)(uintptr_t)name, sum);
    }
    return sum;
}

GPtrArray *method_table_create(const Profile *profile)
{
    GPtrArray *table = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) by_name = g_hash_table_new(NULL, NULL);
    size_t taken = 0;
    for (guint i = 0;
         i < profile->rows->len && allowance_cover(profile->options.allowance, &taken, (size_t)table->len * SUM_BYTES);
         i++) {
        const Row *row = profile_row(profile, i);
        Estimate own = profile_estimate(profile, row);
        bool self_is_owed = true, met_own = false;
        for (StackId stack = row->stack; stack != NO_STACK && (own.value > 0 || own.base > 0);
             stack = stack_caller(stack)) {
            MethodSum *sum = sum_named(table, by_name, stack_leaf(stack));
            /* The method that allocates or waits says more than the class does. */
            if (self_is_owed && (stack_leaf(stack)->kind != FRAME_CLASS || stack_caller(stack) == NO_STACK)) {
                estimate_add(&sum->self, &own);
                self_is_owed = false;
            }
            if (sum->is_own && !met_own)
                estimate_add(&sum->own, &own);
            if (sum->last_row != i + 1) {
                estimate_add(&sum->total, &own);
                sum->leads_to_own = add_saturating(sum->leads_to_own, met_own && !sum->is_own ? own.value : 0);
            }
            met_own |= sum->is_own;
            sum->last_row = i + 1;
        }
    }
    return table;
}

static int compare_sums(const void *left, const void *right)
{
    const MethodSum *a = *(const MethodSum *const *)left, *b = *(const MethodSum *const *)right;
    int by = a->ranks[0] == b->ranks[0];
    return a->ranks[by] != b->ranks[by] ? (a->ranks[by] < b->ranks[by]) - (a->ranks[by] > b->ranks[by])
                                        : strcmp(a->name, b->name);
}

const Estimate *method_sum_value(const MethodSum *sum, MethodValue value)
{
    return value == METHOD_SELF ? &sum->self : value == METHOD_TOTAL ? &sum->total : &sum->own;
}

void method_table_sort(GPtrArray *table, const Profile *profile, MethodValue by)
{
    for (guint i = 0; i < table->len; i++) {
        MethodSum *sum = table->pdata[i];
        sum->ranks[0] = estimate_rank(method_sum_value(sum, by), profile_base_coarseness(profile));
        sum->ranks[1] = estimate_rank(by == METHOD_TOTAL ? &sum->self : &sum->total, profile_base_coarseness(profile));
    }
    g_ptr_array_sort(table, compare_sums);
}
