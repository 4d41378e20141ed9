#include "proto/base/duration.h"
#include "tests/unit/unit.h"

static void test_durations_as_people_write_them(void **state)
{
    static const struct {
        const char *text;
        uint64_t value;
    } cases[] = {{"250us", 250000},    {"250µs", 250000},  {"1.5ms", 1500000},
                 {"1 ms", 1000000},    {"1MS", 1000000},   {" 10s ", 10000000000},
                 {"5m", 300000000000}, {".1s", 100000000}, {"7ns", 7}};
    ARRAY_FOREACH (each, cases, ARRAY_LENGTH(cases)) {
        uint64_t value = 0;
        struct error error;
        assert_int_equal(duration_parse(each->text, &value, &error), 0);
        assert_int_equal(value, each->value);
    }
}

static void test_other_texts_are_refused(void **state)
{
    static const char *const texts[] = {"", "10", "ms", "-1s", "1,5ms", "1e3s", "1ms 2", "99999h"};
    ARRAY_FOREACH (text, texts, ARRAY_LENGTH(texts)) {
        uint64_t value = 0;
        struct error error;
        assert_int_equal(duration_parse(*text, &value, &error), -ERROR_INVALID_CONFIG);
    }
}

static void test_formatting_keeps_three_digits(void **state)
{
    assert_string_equal(duration_format(51234567).text, "51.2 ms");
    assert_string_equal(duration_format(999900).text, "1 ms");
    assert_string_equal(duration_format(3600 * SECOND).text, "60 min");
    assert_string_equal(duration_format(86400 * SECOND).text, "24 h");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_durations_as_people_write_them),
        cmocka_unit_test(test_other_texts_are_refused),
        cmocka_unit_test(test_formatting_keeps_three_digits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
