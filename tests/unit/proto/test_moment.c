/* The wall times here are from `date -d TEXT +%s`. */
#include "proto/base/moment.h"
#include "tests/unit/unit.h"

#include <string.h>

#define WINTER_NOON (1798628400 * SECOND)  /* 2026-12-30 12:00 +01:00 */
#define SPRING_NIGHT (1774738800 * SECOND) /* 2026-03-29 00:00 +01:00; 02:00 becomes 03:00 */
#define AUTUMN_NIGHT (1792879200 * SECOND) /* 2026-10-25 00:00 +02:00; 03:00 becomes 02:00 */

static struct chronology starting_at(uint64_t wall, uint64_t length)
{
    struct chronology chronology = {.last = length};
    chronology_add_anchor(&chronology, 0, wall);
    return chronology;
}

static int resolve(const struct chronology *chronology, const char *from, const char *to,
                   struct window *window, struct error *error)
{
    struct moment moments[2];
    assert_int_equal(moment_parse("--from", from, &moments[0], error), 0);
    assert_int_equal(moment_parse("--to", to, &moments[1], error), 0);
    return window_resolve(chronology, &moments[0], &moments[1], window, error);
}

static struct window expect(const struct chronology *chronology, const char *from, const char *to,
                            uint64_t start, uint64_t end)
{
    struct window window = {0};
    struct error error;
    if (resolve(chronology, from, to, &window, &error) < 0)
        fail_msg("%s", error.message);
    assert_int_equal(window.from, start);
    assert_int_equal(window.to, end);
    return window;
}

static void expect_refusal(const struct chronology *chronology, const char *from, const char *to,
                           const char *words)
{
    struct window window;
    struct error error = {0};
    assert_true(resolve(chronology, from, to, &window, &error) < 0);
    if (!strstr(error.message, words) ||
        !strstr(error.message,
                chronology_describe(chronology, chronology->first, chronology->last).text))
        fail_msg("%s", error.message);
}

static void test_each_form_names_the_same_time(void **state)
{
    static const char *const texts[] = {"90m",
                                        "-30m",
                                        "13:30",
                                        "13:30:00.000",
                                        "2026-12-30 13:30",
                                        "2026-12-30T13:30",
                                        "2026-12-30T12:30:00Z",
                                        "2026-12-30t07:00:00-05:30",
                                        "2026-12-30 13:30:00 +01:00"};
    AUTO_CHRONOLOGY struct chronology chronology = starting_at(WINTER_NOON, 2 * HOUR);
    ARRAY_FOREACH (text, texts, ARRAY_LENGTH(texts)) {
        expect(&chronology, *text, NULL, 90 * MINUTE, 2 * HOUR);
        expect(&chronology, NULL, *text, 0, 90 * MINUTE);
    }
}

static void test_other_texts_are_refused(void **state)
{
    static const char *const texts[] = {
        "",      "5",      "--5m",       "-15:38",     "24:00",       "15:60",
        "15:3",  "15:38Z", "2026-02-30", "2026-00-10", "2026-12-30T", "2026-12-30T03:00+1",
        "today", "15:38:", "2026-12-00"};
    ARRAY_FOREACH (text, texts, ARRAY_LENGTH(texts)) {
        struct moment moment;
        struct error error;
        assert_int_equal(moment_parse("--from", *text, &moment, &error), -ERROR_INVALID_CONFIG);
    }
}

static void test_a_window_is_cut_to_the_range_or_refused(void **state)
{
    AUTO_CHRONOLOGY struct chronology chronology = starting_at(WINTER_NOON, 2 * HOUR);
    chronology.first = HOUR;
    struct window window = expect(&chronology, "12:30", "13:30", HOUR, 90 * MINUTE);
    assert_true(window.starts_early && !window.ends_late);
    window = expect(&chronology, "-1h", "15:00", HOUR, 2 * HOUR);
    assert_true(!window.starts_early && window.ends_late);
    assert_true(expect(&chronology, "-9h", "9999-01-01", HOUR, 2 * HOUR).starts_early);
    expect_refusal(&chronology, "14:01", NULL, "past the end");
    expect_refusal(&chronology, "11:00", "12:59", "before the start");
    expect_refusal(&chronology, NULL, "1900-01-01", "before the start");
    expect_refusal(&chronology, "13:40", "-30m", "must be later");
}

static void test_a_time_of_day_must_be_on_one_day(void **state)
{
    AUTO_CHRONOLOGY struct chronology chronology = starting_at(WINTER_NOON, 26 * HOUR);
    expect(&chronology, "23:00", "1:00", 11 * HOUR, 13 * HOUR);
    expect_refusal(&chronology, "13:00", NULL,
                   "\"2026-12-30 13:00:00 +01:00\" or \"2026-12-31 13:00:00 +01:00\"");
}

static void test_daylight_saving(void **state)
{
    AUTO_CHRONOLOGY struct chronology spring = starting_at(SPRING_NIGHT, 5 * HOUR);
    expect(&spring, "01:30", "03:30", 90 * MINUTE, 150 * MINUTE);
    expect_refusal(&spring, "02:30", NULL, "went forward");
    expect_refusal(&spring, "2026-03-29 02:30", NULL, "went forward");

    AUTO_CHRONOLOGY struct chronology autumn = starting_at(AUTUMN_NIGHT, 5 * HOUR);
    expect(&autumn, "01:30", "03:30", 90 * MINUTE, 270 * MINUTE);
    expect_refusal(&autumn, "02:30", NULL, "02:30:00 +02:00\" or \"2026-10-25 02:30:00 +01:00");
    autumn.last = 3 * HOUR - 1;
    expect(&autumn, NULL, "02:30", 0, 150 * MINUTE);
}

static void test_a_clock_that_is_stepped(void **state)
{
    AUTO_CHRONOLOGY struct chronology chronology = starting_at(WINTER_NOON, 3 * HOUR);
    chronology_add_anchor(&chronology, HOUR, WINTER_NOON + 50 * MINUTE);
    chronology_add_anchor(&chronology, 2 * HOUR, WINTER_NOON + 8 * HOUR);
    expect(&chronology, "13:00", "20:15", 70 * MINUTE, 135 * MINUTE);
    expect_refusal(&chronology, "12:55", NULL, "3300.000s or 3900.000s");
    expect_refusal(&chronology, NULL, "17:00", "to 2026-12-30 20:00:00.000 +01:00");
}

static void test_formats(void **state)
{
    AUTO_CHRONOLOGY struct chronology chronology = starting_at(WINTER_NOON, 0);
    assert_string_equal(wall_format_utc(WINTER_NOON + 7).text, "2026-12-30T11:00:00.000000007Z");
    assert_string_equal(chronology_describe(&chronology, 0, 125 * MINUTE).text,
                        "2026-12-30 12:00:00 +01:00 to 2026-12-30 14:05:00 +01:00 (2h 5m)");
}

int main(void)
{
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    tzset();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_form_names_the_same_time),
        cmocka_unit_test(test_other_texts_are_refused),
        cmocka_unit_test(test_a_window_is_cut_to_the_range_or_refused),
        cmocka_unit_test(test_a_time_of_day_must_be_on_one_day),
        cmocka_unit_test(test_daylight_saving),
        cmocka_unit_test(test_a_clock_that_is_stepped),
        cmocka_unit_test(test_formats),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
