/* The governor against simulated JVMs, in which a knob's cost falls as its interval grows. */
#include "base/clock.h"
#include "session/governor.h"

#include <glib.h>
#include <math.h>

#define BUDGET 0.01
#define SAMPLE_PRICE 10e-6

typedef struct {
    double cores[KNOB_LIMIT + 1]; /* at the set rates */
    uint32_t held;
    double noise; /* by which each second's cost differs at most */
    bool is_contended, is_busy;
} Load;

/* Returns the mean cost, in cores. */
static double run(Governor *governor, const Load *load, int seconds)
{
    double spent = 0;
    for (int i = 0; i < seconds; i++) {
        MeasuredCost cost = { .elapsed = SECOND,
                              .allowed = (int64_t)(BUDGET * SECOND),
                              .held = load->held,
                              .is_contended = load->is_contended,
                              .is_busy = load->is_busy };
        for (Knob knob = 0; knob <= KNOB_LIMIT; knob++) {
            double level = knob == NO_KNOB ? 0 : governor->levels[knob];
            level += knob == KNOB_LOCK ? governor->levels[KNOB_WAIT_STRIDE] : 0;
            double cores = load->cores[knob] / exp2(level) * (1 + load->noise * g_random_double_range(-1, 1));
            cost.spent[knob] = (int64_t)(cores * SECOND);
            cost.samples[knob] = cores / SAMPLE_PRICE;
            spent += cores;
        }
        governor_settle(governor, &cost);
    }
    return spent / seconds;
}

static void assert_at_set_rates(const Governor *governor)
{
    for (Knob knob = 0; knob < KNOB_LIMIT; knob++)
        g_assert_cmpfloat(governor->levels[knob], ==, 0);
}

static const Load light = { { [KNOB_CPU] = 0.002, [KNOB_ALLOC] = 0.001, [NO_KNOB] = 0.001 } };

static Load random_load(void)
{
    Load load = { .cores[NO_KNOB] = g_random_double_range(0, BUDGET * 0.4), .is_busy = g_random_boolean() };
    for (Knob knob = 0; knob < (Knob)(EVENT_CALLS + 1); knob++)
        load.cores[knob] = g_random_double() * 0.1 / (1 << g_random_int_range(0, 12));
    return load;
}

static void test_any_load_settles_within_budget_and_the_rates_return(void)
{
    for (int round = 0; round < 500; round++) {
        Load load = random_load();
        Governor governor = { 0 };
        run(&governor, &load, 60);
        g_assert_cmpfloat(run(&governor, &load, 300), <=, BUDGET * 1.002);
        run(&governor, &light, 60);
        assert_at_set_rates(&governor);
    }
}

static void test_a_flood_changes_only_its_own_knob(void)
{
    Load load = light;
    load.cores[KNOB_ALLOC] = 0.15;
    Governor governor = { 0 };
    run(&governor, &load, 2);
    for (int second = 0; second < 100; second++) {
        g_assert_cmpfloat(run(&governor, &load, 1), <, BUDGET);
        g_assert_cmpfloat(governor.levels[KNOB_CPU], ==, 0);
    }
}

static void test_steady_load_gets_steady_rates(void)
{
    for (int round = 0; round < 200; round++) {
        Load load = random_load();
        load.noise = 0.3;
        Governor governor = { 0 };
        run(&governor, &load, 180);
        int changes = 0;
        for (int second = 0; second < 600; second++) {
            Governor before = governor;
            run(&governor, &load, 1);
            changes += governor.levels[KNOB_CPU] != before.levels[KNOB_CPU] ||
                       governor.levels[KNOB_WALL] != before.levels[KNOB_WALL] ||
                       governor.levels[KNOB_ALLOC] != before.levels[KNOB_ALLOC];
        }
        g_assert_cmpint(changes, <=, 6);
    }
}

static void test_cpu_gives_way_last_and_wall_before_it(void)
{
    Load load = { { [KNOB_CPU] = 0.004, [KNOB_WALL] = 0.003, [KNOB_ALLOC] = 0.05, [NO_KNOB] = 0.001 } };
    Governor governor = { 0 };
    run(&governor, &load, 200);
    g_assert_cmpfloat(governor.levels[KNOB_CPU] + governor.levels[KNOB_WALL], ==, 0);
    load.cores[KNOB_WALL] = 0.05;
    run(&governor, &load, 200);
    g_assert_cmpfloat(governor.levels[KNOB_WALL], >, 0);
    g_assert_cmpfloat(governor.levels[KNOB_CPU], ==, 0);
    load.cores[KNOB_CPU] = 0.02;
    run(&governor, &load, 200);
    g_assert_cmpfloat(governor.levels[KNOB_CPU], >, 0);
}

static void test_wall_gives_way_a_little_to_a_lasting_need_of_a_busy_jvm(void)
{
    Load load = { { [KNOB_CPU] = 0.004, [KNOB_WALL] = 0.003, [KNOB_ALLOC] = 0.05, [NO_KNOB] = 0.001 } };
    load.is_busy = true;
    Governor governor = { 0 };
    run(&governor, &load, 15);
    g_assert_cmpfloat(governor.levels[KNOB_WALL], ==, 0);
    run(&governor, &load, 60);
    g_assert_cmpfloat(run(&governor, &load, 60), <, BUDGET * 0.7);
    g_assert_cmpfloat(governor.levels[KNOB_WALL], ==, 2);
    g_assert_cmpfloat(governor.levels[KNOB_CPU], ==, 0);
    g_assert_false(governor_is_strained(&governor));
    load.cores[KNOB_CPU] = 0.0005;
    run(&governor, &load, 60);
    g_assert_cmpfloat(governor.levels[KNOB_WALL], ==, 0);
    load.cores[KNOB_WALL] = 0.05;
    run(&governor, &load, 60);
    g_assert_true(governor_is_strained(&governor));
}

static void test_a_warm_up_and_a_held_knob_change_nothing(void)
{
    Governor governor = { 0 };
    run(&governor, &(Load){ .cores[KNOB_CPU] = 2 * BUDGET }, 12);
    assert_at_set_rates(&governor);
    run(&governor, &(Load){ .cores[KNOB_WALL] = 0.5, .held = 1 << KNOB_WALL }, 60);
    assert_at_set_rates(&governor);
}

static void test_the_minute_of_an_overload_holds_the_budget(void)
{
    for (int quarters = 5; quarters < 20; quarters++) {
        Governor governor = { 0 };
        g_assert_cmpfloat(run(&governor, &(Load){ .cores[KNOB_WALL] = quarters * BUDGET / 4 }, 60), <=, BUDGET * 1.05);
    }
}

static void test_a_fixed_cost_above_the_budget_does_not_end_sampling(void)
{
    Governor governor = { 0 };
    run(&governor, &(Load){ { [KNOB_CPU] = BUDGET / 10, [NO_KNOB] = 2 * BUDGET } }, 100);
    assert_at_set_rates(&governor);
}

static void test_allocations_keep_a_least_number(void)
{
    Governor governor = { 0 };
    for (int second = 0; second < 100; second++) {
        int64_t samples = (int64_t)(10000 / exp2(governor.levels[KNOB_ALLOC]));
        MeasuredCost cost = { SECOND, (int64_t)(BUDGET * SECOND), .spent[KNOB_ALLOC] = samples * MILLISECOND,
                              .samples[KNOB_ALLOC] = (double)samples };
        governor_settle(&governor, &cost);
    }
    g_assert_cmpfloat_with_epsilon(10000 / exp2(governor.levels[KNOB_ALLOC]), 20, 5);
}

static void test_holders_get_the_spare_room_while_threads_contend(void)
{
    Load load = { { [KNOB_CPU] = 0.003, [KNOB_WALL] = 0.002, [KNOB_ALLOC] = 0.05, [KNOB_HOLDERS] = 0.002 } };
    Governor governor = { 0 };
    run(&governor, &load, 120);
    g_assert_cmpfloat(governor.levels[KNOB_HOLDERS], >=, 2);
    load.is_contended = true;
    run(&governor, &load, 1);
    g_assert_cmpfloat(governor.levels[KNOB_HOLDERS], ==, 0);
    g_assert_cmpfloat(run(&governor, &load, 300), <=, BUDGET);
    g_assert_cmpfloat(governor.levels[KNOB_HOLDERS], ==, 0);
    g_assert_cmpfloat(governor.levels[KNOB_CPU], ==, 0);
}

static void test_a_load_that_comes_and_goes_does_not_keep_setting_many_timers(void)
{
    const int seconds = 3000;
    Governor governor = { 0 };
    int changes = 0;
    for (int second = 0; second < seconds; second++) {
        double level = governor.levels[KNOB_CPU];
        run(&governor, &(Load){ .cores[KNOB_CPU] = second % 20 < 10 ? 3 * BUDGET : BUDGET / 10 }, 1);
        changes += level != governor.levels[KNOB_CPU];
    }
    g_assert_cmpint(changes, >, 0);
    g_assert_cmpint(changes, <=, seconds / 30);
    run(&governor, &light, 100);
    assert_at_set_rates(&governor);
}

int main(int count, char **arguments)
{
    g_test_init(&count, &arguments, NULL);
    g_random_set_seed(1);
    g_test_add_func("/governor/any-load-settles", test_any_load_settles_within_budget_and_the_rates_return);
    g_test_add_func("/governor/flood", test_a_flood_changes_only_its_own_knob);
    g_test_add_func("/governor/steady", test_steady_load_gets_steady_rates);
    g_test_add_func("/governor/order", test_cpu_gives_way_last_and_wall_before_it);
    g_test_add_func("/governor/busy", test_wall_gives_way_a_little_to_a_lasting_need_of_a_busy_jvm);
    g_test_add_func("/governor/warm-up-and-held-knob", test_a_warm_up_and_a_held_knob_change_nothing);
    g_test_add_func("/governor/minute", test_the_minute_of_an_overload_holds_the_budget);
    g_test_add_func("/governor/fixed-cost", test_a_fixed_cost_above_the_budget_does_not_end_sampling);
    g_test_add_func("/governor/least-number", test_allocations_keep_a_least_number);
    g_test_add_func("/governor/contention", test_holders_get_the_spare_room_while_threads_contend);
    g_test_add_func("/governor/many-timers", test_a_load_that_comes_and_goes_does_not_keep_setting_many_timers);
    return g_test_run();
}
