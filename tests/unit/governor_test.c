/* The governor against simulated JVMs, in which each level of a knob halves its cost. */
#include "base/clock.h"
#include "session/governor.h"

#include <glib.h>

#define BUDGET 0.01

typedef struct {
    double cores[KNOB_LIMIT + 1]; /* at the set rates */
    uint32_t held;
} Load;

/* Returns the mean cost, in cores. */
static double run(Governor *governor, const Load *load, int seconds)
{
    double spent = 0;
    for (int i = 0; i < seconds; i++) {
        MeasuredCost cost = { .elapsed = SECOND, .allowed = (int64_t)(BUDGET * SECOND), .held = load->held };
        for (Knob knob = 0; knob <= KNOB_LIMIT; knob++) {
            int level = knob == NO_KNOB ? 0 : governor->levels[knob];
            level += knob == KNOB_LOCK ? governor->levels[KNOB_WAIT_STRIDE] : 0;
            cost.spent[knob] = (int64_t)(load->cores[knob] * SECOND) >> level;
            spent += in_seconds(cost.spent[knob]);
        }
        governor_settle(governor, &cost);
    }
    return spent / seconds;
}

static void assert_at_set_rates(const Governor *governor)
{
    for (Knob knob = 0; knob < KNOB_LIMIT; knob++)
        g_assert_cmpint(governor->levels[knob], ==, 0);
}

static const Load light = { { [KNOB_CPU] = 0.002, [KNOB_ALLOC] = 0.001, [NO_KNOB] = 0.001 } };

static void test_any_load_settles_within_budget_and_the_rates_return(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 500; round++) {
        Load load = { .cores[NO_KNOB] = g_rand_double_range(random, 0, BUDGET / 2) };
        for (Knob knob = 0; knob < (Knob)(EVENT_CALLS + 1); knob++)
            load.cores[knob] = g_rand_double(random) * 0.3 / (1 << g_rand_int_range(random, 0, 12));
        Governor governor = { 0 };
        run(&governor, &load, 30);
        /* A load that is barely too high may use up the debt that is tolerated, which is two seconds' worth. */
        g_assert_cmpfloat(run(&governor, &load, 1000), <=, BUDGET * 1.002);
        run(&governor, &light, 30);
        assert_at_set_rates(&governor);
    }
}

static void test_only_the_costliest_is_coarsened_and_it_stays_put(void)
{
    Load load = light;
    load.cores[KNOB_ALLOC] = 0.15;
    Governor governor = { 0 };
    run(&governor, &load, 2);
    for (int second = 0; second < 100; second++) {
        run(&governor, &load, 1);
        g_assert_cmpint(governor.levels[KNOB_ALLOC], ==, 5);
        g_assert_cmpint(governor.levels[KNOB_CPU], ==, 0);
    }
}

static void test_a_short_burst_and_a_held_knob_change_nothing(void)
{
    Governor governor = { 0 };
    run(&governor, &(Load){ .cores[KNOB_CPU] = 2 * BUDGET }, 1);
    assert_at_set_rates(&governor);
    run(&governor, &(Load){ .cores[KNOB_WALL] = 0.5, .held = 1 << KNOB_WALL }, 60);
    assert_at_set_rates(&governor);
}

static void test_a_fixed_cost_above_the_budget_does_not_end_sampling(void)
{
    Governor governor = { 0 };
    run(&governor, &(Load){ { [KNOB_CPU] = BUDGET / 10, [NO_KNOB] = 2 * BUDGET } }, 100);
    assert_at_set_rates(&governor);
}

static void test_a_knob_at_its_limit_does_not_end_the_other_events(void)
{
    Governor governor = { 0 };
    run(&governor, &(Load){ { [KNOB_CPU] = BUDGET / 10, [KNOB_ALLOC] = 300 * BUDGET, [NO_KNOB] = BUDGET } }, 100);
    g_assert_cmpint(governor.levels[KNOB_ALLOC], ==, 10);
    g_assert_cmpint(governor.levels[KNOB_CPU], ==, 0);
    run(&governor, &light, 30);
    assert_at_set_rates(&governor);
}

static void test_ticks_that_are_rarer_than_bills_find_a_steady_level(void)
{
    const int64_t tick_cost = 30 * MILLISECOND, set_interval = 100 * MILLISECOND;
    Governor governor = { 0 };
    int64_t since_tick = 0, spent = 0;
    for (int second = 0; second < 1000; second++) {
        MeasuredCost cost = { SECOND, (int64_t)(BUDGET * SECOND), set_interval << governor.levels[KNOB_WALL] };
        since_tick += SECOND;
        cost.spent[KNOB_WALL] = since_tick / cost.tick_interval * tick_cost;
        since_tick %= cost.tick_interval;
        governor_settle(&governor, &cost);
        if (second >= 100) {
            g_assert_cmpint(governor.levels[KNOB_WALL], >=, 5);
            g_assert_cmpint(governor.levels[KNOB_WALL], <=, 6);
            spent += cost.spent[KNOB_WALL];
        }
    }
    g_assert_cmpfloat(in_seconds(spent) / 900, <=, BUDGET);
}

static void test_a_load_that_comes_and_goes_does_not_keep_setting_many_timers(void)
{
    const int64_t retiming_cost = 15 * MILLISECOND;
    const int seconds = 3000;
    Governor governor = { 0 };
    int64_t spent_on_timers = 0;
    for (int second = 0, level = 0; second < seconds; second++) {
        MeasuredCost cost = { .elapsed = SECOND, .allowed = (int64_t)(BUDGET * SECOND) };
        cost.spent[NO_KNOB] = level != governor.levels[KNOB_CPU] ? retiming_cost : 0;
        level = governor.levels[KNOB_CPU];
        cost.spent[KNOB_CPU] = (second % 20 < 10 ? 20 : 1) * MILLISECOND >> level;
        spent_on_timers += cost.spent[NO_KNOB];
        governor_settle(&governor, &cost);
    }
    g_assert_cmpint(spent_on_timers, >, 0);
    g_assert_cmpfloat(in_seconds(spent_on_timers) / seconds, <=, BUDGET / 20);
    run(&governor, &light, 100);
    assert_at_set_rates(&governor);
}

int main(int count, char **arguments)
{
    g_test_init(&count, &arguments, NULL);
    g_test_add_func("/governor/any-load-settles", test_any_load_settles_within_budget_and_the_rates_return);
    g_test_add_func("/governor/only-the-costliest", test_only_the_costliest_is_coarsened_and_it_stays_put);
    g_test_add_func("/governor/burst-and-held-knob", test_a_short_burst_and_a_held_knob_change_nothing);
    g_test_add_func("/governor/fixed-cost", test_a_fixed_cost_above_the_budget_does_not_end_sampling);
    g_test_add_func("/governor/knob-at-its-limit", test_a_knob_at_its_limit_does_not_end_the_other_events);
    g_test_add_func("/governor/rare-ticks", test_ticks_that_are_rarer_than_bills_find_a_steady_level);
    g_test_add_func("/governor/many-timers", test_a_load_that_comes_and_goes_does_not_keep_setting_many_timers);
    return g_test_run();
}
