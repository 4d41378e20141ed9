/* The fixture is the sysfs of a made-up hybrid CPU. The kernel takes a PMU's type in the upper half
 * of a hardware event's config, or as the type of a raw event. */
#include "daemon/capturer/perf/cores.h"
#include "tests/unit/unit.h"

#define HYBRID "fixtures/hybrid-pmus"

static const struct perf_event_attr instructions = {.type = PERF_TYPE_HARDWARE,
                                                    .config = PERF_COUNT_HW_INSTRUCTIONS};
static struct perf_event_attr each[CORE_KINDS_MAX];

static void test_a_thread_gets_an_event_for_each_kind_of_core(void **state)
{
    assert_int_equal(cores_spread(HYBRID, &instructions, -1, each), 2);
    assert_int_equal(each[0].config, 0xa00000001);
    assert_int_equal(each[1].config, 0x400000001);
    assert_int_equal(each[0].type, PERF_TYPE_HARDWARE);

    const struct perf_event_attr raw = {.type = PERF_TYPE_RAW, .config = 0x3c};
    assert_int_equal(cores_spread(HYBRID, &raw, -1, each), 2);
    assert_int_equal(each[0].type, 10);
    assert_int_equal(each[0].config, 0x3c);
}

static void test_a_cpu_gets_that_of_its_own_kind(void **state)
{
    for (int cpu = 0; cpu <= 16; cpu++) {
        assert_int_equal(cores_spread(HYBRID, &instructions, cpu, each), 1);
        assert_int_equal(each[0].config, cpu >= 8 && cpu < 16 ? 0xa00000001 : 0x400000001);
    }
}

static void test_other_events_and_machines_are_left_alone(void **state)
{
    const struct perf_event_attr faults = {.type = PERF_TYPE_SOFTWARE, .config = 2};
    assert_int_equal(cores_spread(HYBRID, &faults, -1, each), 1);
    assert_memory_equal(&each[0], &faults, sizeof(faults));
    assert_int_equal(cores_spread("fixtures", &instructions, -1, each), 1);
    assert_memory_equal(&each[0], &instructions, sizeof(instructions));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_thread_gets_an_event_for_each_kind_of_core),
        cmocka_unit_test(test_a_cpu_gets_that_of_its_own_kind),
        cmocka_unit_test(test_other_events_and_machines_are_left_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
