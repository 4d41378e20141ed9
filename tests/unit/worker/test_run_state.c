/* The states that a test cannot put a real thread in without privilege. */
#include "daemon/worker/analyse/run_state.h"
#include "proto/base/memory.h"
#include "tests/unit/unit.h"

#include <sched.h>

static struct raw_state thread_with(uint32_t policy, int nice)
{
    int priority = policy == SCHED_FIFO ? 50 : 120 + nice;
    return (struct raw_state){.policy = policy,
                              .static_priority = 120 + nice,
                              .normal_priority = priority,
                              .priority = priority};
}

static void test_qos_and_io_tier_follow_policy_and_nice(void **unused)
{
    static const struct {
        uint32_t policy;
        int nice;
        enum qos qos;
        unsigned io_tier;
    } cases[] = {
        {SCHED_IDLE, 0, 1, 3},    {SCHED_OTHER, 19, 2, 2}, {SCHED_BATCH, 10, 2, 2},
        {SCHED_OTHER, 9, 3, 1},   {SCHED_OTHER, 1, 3, 0},  {SCHED_BATCH, -5, 3, 0},
        {SCHED_OTHER, 0, 4, 0},   {SCHED_OTHER, -1, 5, 0}, {SCHED_OTHER, -9, 5, 0},
        {SCHED_OTHER, -10, 6, 0}, {SCHED_FIFO, 19, 6, 0},
    };
    ARRAY_FOREACH (each, cases, ARRAY_LENGTH(cases)) {
        struct raw_state state = thread_with(each->policy, each->nice);
        assert_int_equal(run_state_requested_qos(&state), each->qos);
        assert_int_equal(run_state_effective_qos(&state), each->qos);
        assert_int_equal(run_state_io_tier(&state), each->io_tier);
    }
}

static void test_a_boost_raises_only_the_effective_qos(void **unused)
{
    struct raw_state state = thread_with(SCHED_IDLE, 0);
    state.priority = 10;
    assert_int_equal(run_state_requested_qos(&state), QOS_MAINTENANCE);
    assert_int_equal(run_state_effective_qos(&state), QOS_USER_INTERACTIVE);
}

static void test_scaled_times_add_up_and_never_go_back(void **unused)
{
    uint64_t seed = 1;
    struct cpu_time ticks = {.user = UINT64_C(1) << 50, .total = UINT64_C(1) << 50};
    struct cpu_time earlier = {0};
    for (int i = 0; i < 10000; i++) {
        *(next_random(&seed) % 2 ? &ticks.user : &ticks.system) += next_random(&seed) % 2 * 4000000;
        ticks.total += next_random(&seed) % 1000000;
        struct cpu_time scaled = cpu_time_scale(&ticks, &earlier);
        assert_true(scaled.user + scaled.system == ticks.total);
        assert_true(scaled.user >= earlier.user && scaled.system >= earlier.system);
        earlier = scaled;
    }
    assert_true(earlier.system > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_qos_and_io_tier_follow_policy_and_nice),
        cmocka_unit_test(test_a_boost_raises_only_the_effective_qos),
        cmocka_unit_test(test_scaled_times_add_up_and_never_go_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
