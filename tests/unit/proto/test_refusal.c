/* Refused perf events. The errnos come from the running kernel wherever a call can provoke them. */
#include "proto/config/perf/refusal.h"
#include "tests/unit/unit.h"

#include <linux/hw_breakpoint.h>
#include <string.h>
#include <sys/syscall.h>

static const struct perf_event_attr clock_attr = {.type = PERF_TYPE_SOFTWARE,
                                                  .size = sizeof(struct perf_event_attr),
                                                  .exclude_kernel = 1,
                                                  .disabled = 1};

static void assert_says(const struct error *error, const char *text)
{
    if (!strstr(error->message, text))
        fail_msg("\"%s\" is not in: %s", text, error->message);
}

static struct error refused_by_kernel(struct perf_event_attr *attr)
{
    struct perf_event_attr before = *attr;
    assert_int_equal(syscall(SYS_perf_event_open, attr, 0, -1, -1, 0), -1);
    struct perf_refusal refusal = {
        .attr = &before, .cpu = -1, .number = errno, .wanted_size = attr->size};
    if (refusal.number == EACCES || refusal.number == EPERM) {
        print_message("this user may not open perf events\n");
        skip();
    }
    struct perf_machine machine;
    perf_machine_read(&machine);
    struct error error;
    assert_true(perf_refusal_explain(&refusal, &machine, &error) < 0);
    return error;
}

static void test_an_oversized_attribute_shows_the_size_wanted(void **state)
{
    struct perf_event_attr attrs[4] = {clock_attr};
    memset(&attrs[1], 0xff, 3 * sizeof(attrs[0]));
    attrs[0].size = sizeof(attrs);
    struct error error = refused_by_kernel(attrs);
    assert_says(&error, "E2BIG");
    assert_says(&error, "config=PERF_COUNT_SW_CPU_CLOCK");
    assert_says(&error, " => PERF_ATTR_SIZE_VER");
}

static void test_a_rate_over_the_limit_names_the_setting(void **state)
{
    struct perf_event_attr attr = clock_attr;
    attr.freq = 1;
    attr.sample_freq = UINT32_MAX;
    struct error error = refused_by_kernel(&attr);
    assert_int_equal(error.kind, ERROR_LIMIT_EXCEEDED);
    assert_says(&error, "{type=PERF_TYPE_SOFTWARE, size=PERF_ATTR_SIZE_VER");
    assert_says(&error, "kernel.perf_event_max_sample_rate");
}

static void test_a_misaligned_breakpoint_names_the_address(void **state)
{
    struct perf_event_attr attr = clock_attr;
    attr.type = PERF_TYPE_BREAKPOINT;
    attr.bp_type = HW_BREAKPOINT_W;
    attr.bp_addr = 0x404029;
    attr.bp_len = 8;
    struct error error = refused_by_kernel(&attr);
    assert_int_equal(error.kind, ERROR_INVALID_CONFIG);
    assert_says(&error, "0x404029 is not a multiple of the length 8");
}

static void test_a_denial_asks_for_the_least_that_would_do(void **state)
{
    struct perf_machine machine = {.paranoid = 3};
    struct perf_event_attr attr = clock_attr;
    struct perf_refusal refusal = {.attr = &attr, .cpu = -1, .number = EACCES};
    struct error error;
    assert_int_equal(perf_refusal_explain(&refusal, &machine, &error), -ERROR_PERMISSION_DENIED);
    assert_says(&error, "perf_event_paranoid=2");
    attr.exclude_kernel = 0;
    perf_refusal_explain(&refusal, &machine, &error);
    assert_says(&error, "perf_event_paranoid=1");
    refusal.pid = -1;
    perf_refusal_explain(&refusal, &machine, &error);
    assert_says(&error, "perf_event_paranoid=0");
}

static void test_missing_counters_are_unsupported(void **state)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_HARDWARE};
    struct perf_refusal refusal = {.attr = &attr, .number = ENOENT};
    struct error error;
    assert_int_equal(perf_refusal_explain(&refusal, &(struct perf_machine){0}, &error),
                     -ERROR_UNSUPPORTED);
    assert_says(&error, "PERF_COUNT_HW_CPU_CYCLES");
    assert_says(&error, "no hardware counters");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_an_oversized_attribute_shows_the_size_wanted),
        cmocka_unit_test(test_a_rate_over_the_limit_names_the_setting),
        cmocka_unit_test(test_a_misaligned_breakpoint_names_the_address),
        cmocka_unit_test(test_a_denial_asks_for_the_least_that_would_do),
        cmocka_unit_test(test_missing_counters_are_unsupported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
