/* Errors and significance, against simulated sampling. */
#include "model/estimate.h"
#include "model/tally.h"

#include <math.h>

enum { RUNS = 2000 };

/* Work of that length, sampled at random moments. */
static Estimate sample_work(GRand *random, double length, int64_t interval)
{
    Estimate estimate = { 0 };
    double weight = (double)interval;
    while ((length += weight * log(1 - g_rand_double(random))) > 0)
        estimate_add(&estimate, &(Estimate){ interval, 0, (float)(weight * weight), (float)(weight * weight) });
    return estimate;
}

static int count_significant(double length, int64_t interval, double base_length, int64_t base_interval)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int significant = 0;
    for (int run = 0; run < RUNS; run++) {
        Estimate own = sample_work(random, length, interval), base = sample_work(random, base_length, base_interval);
        own.base = base.value;
        own.base_noise = base.noise;
        significant += estimate_is_significant(&own, (double)base_interval / (double)interval);
    }
    return significant;
}

static void test_the_error_holds_the_truth_nineteen_times_out_of_twenty(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int held = 0;
    for (int run = 0; run < RUNS; run++) {
        Estimate mixed = sample_work(random, 3000, 10), coarse = sample_work(random, 9000, 80);
        estimate_add(&mixed, &coarse);
        held += ABS(mixed.value - 12000) <= estimate_error(&mixed);
    }
    g_assert_cmpfloat_with_epsilon((double)held / RUNS, 0.95, 0.015);
}

static void test_the_same_work_is_noise_at_any_two_intervals(void)
{
    int significant = 0;
    for (int length = 10; length <= 10000; length *= 10)
        significant += count_significant(length, 10, length, 10) + count_significant(length, 10, length, 640) +
                       count_significant(length, 640, length, 10);
    g_assert_cmpint(significant, <=, 4); /* of 24,000 */
}

static void test_a_real_change_is_found_and_ranks_above_larger_noise(void)
{
    g_assert_cmpint(count_significant(500, 10, 0, 10), ==, RUNS);
    g_assert_cmpint(count_significant(6000, 10, 3000, 10), ==, RUNS);
    Estimate new_code = { 200, 0, 2000, 2000, 0 }, noise = { 100500, 100000, 1005000, 1005000, 1000000 };
    Estimate drift = { 10300000, 10000000, 1.03e8F, 1.03e8F, 1e8F };
    g_assert_cmpfloat(estimate_rank(&new_code, 1), >, estimate_rank(&noise, 1));
    g_assert_cmpfloat(estimate_rank(&new_code, 1), >, estimate_rank(&drift, 1));
}

static void test_a_wait_that_stands_for_itself_has_no_error(void)
{
    Sample wait = { stack_of_mark(MARK_OTHER), .event = EVENT_MONITOR, .count = 1, .weight = 5000 };
    sample_reckon_error(&wait);
    g_assert_cmpfloat(wait.variance, ==, 0);
    wait.count = 4;
    sample_reckon_error(&wait);
    g_assert_cmpfloat(wait.variance, ==, 0.75 * 5000 * 5000);
    stack_release(wait.stack);
}

int main(int count, char **arguments)
{
    g_test_init(&count, &arguments, NULL);
    g_test_add_func("/estimate/error", test_the_error_holds_the_truth_nineteen_times_out_of_twenty);
    g_test_add_func("/estimate/noise", test_the_same_work_is_noise_at_any_two_intervals);
    g_test_add_func("/estimate/change", test_a_real_change_is_found_and_ranks_above_larger_noise);
    g_test_add_func("/estimate/exact-wait", test_a_wait_that_stands_for_itself_has_no_error);
    return g_test_run();
}
