#include "proto/base/duration.h"

#include "proto/base/file.h"
#include "proto/base/text.h"

#include <string.h>
#include <strings.h>

static const struct {
    const char *name;
    uint64_t size;
} units[] = {
    {"ns", 1},           {"us", MICROSECOND}, {"µs", MICROSECOND}, {"μs", MICROSECOND},
    {"ms", MILLISECOND}, {"s", SECOND},       {"sec", SECOND},     {"m", MINUTE},
    {"min", MINUTE},     {"h", HOUR},         {"d", DAY},
};

/* Process-wide: the process's time namespace shifts every clock that it reads. */
static uint64_t namespace_offset;

static uint64_t unit_size(const char *text)
{
    size_t length = strcspn(text, " \t");
    if (text[length + strspn(text + length, " \t")] != '\0')
        return 0;
    for (size_t i = 0; i < ARRAY_LENGTH(units); i++)
        if (strlen(units[i].name) == length && strncasecmp(text, units[i].name, length) == 0)
            return units[i].size;
    return 0;
}

/* strtod would take its decimal point from the locale, and accept "nan" and "0x1p3". */
static const char *parse_decimal(const char *text, long double *number)
{
    long double scale = 1;
    int n_digits = 0;
    *number = 0;
    for (; *text >= '0' && *text <= '9'; text++, n_digits++)
        *number = *number * 10 + (*text - '0');
    if (*text == '.') {
        for (text++; *text >= '0' && *text <= '9'; text++, n_digits++) {
            scale /= 10;
            *number += scale * (*text - '0');
        }
    }
    return n_digits > 0 ? text : NULL;
}

int duration_parse(const char *text, uint64_t *duration, struct error *error)
{
    long double number = 0;
    const char *rest = parse_decimal(text + strspn(text, " \t"), &number);
    uint64_t unit = rest ? unit_size(rest + strspn(rest, " \t")) : 0;
    if (unit == 0)
        return error_set(error, ERROR_INVALID_CONFIG,
                         "\"%s\" is not a duration; write a number and a unit (ns, us, ms, s, m, h "
                         "or d), such as 250us, 1.5ms or 10s",
                         text);
    if (number * unit > DURATION_MAX)
        return error_set(error, ERROR_INVALID_CONFIG,
                         "the duration \"%s\" is too long; the limit is 104 days", text);
    *duration = (uint64_t)(number * unit + 0.5L);
    return 0;
}

struct duration_text duration_format(uint64_t duration)
{
    static const char *const names[] = {"ns", "us", "ms", "s", "min", "h"};
    static const int ratios[] = {1000, 1000, 1000, 60, 60};
    double value = (double)duration;
    size_t unit = 0;
    for (; value >= 999.5 && unit < ARRAY_LENGTH(ratios); unit++)
        value /= ratios[unit];

    struct duration_text result;
    snprintf(result.text, sizeof(result.text), value < 999.5 ? "%.3g %s" : "%.0f %s", value,
             names[unit]);
    return result;
}

struct duration_text duration_format_long(uint64_t duration)
{
    static const uint64_t sizes[] = {DAY, HOUR, MINUTE, SECOND};
    static const char names[] = "dhms";
    if (duration < MINUTE)
        return duration_format(duration);
    size_t unit = 0;
    while (unit + 2 < ARRAY_LENGTH(sizes) && duration < sizes[unit])
        unit++;
    duration += sizes[unit + 1] / 2;
    unsigned large = duration / sizes[unit];
    unsigned small = duration % sizes[unit] / sizes[unit + 1];
    struct duration_text result;
    snprintf(result.text, sizeof(result.text), small > 0 ? "%u%c %u%c" : "%u%c", large, names[unit],
             small, names[unit + 1]);
    return result;
}

struct timeval duration_to_timeval(uint64_t duration)
{
    return (struct timeval){.tv_sec = (time_t)(duration / SECOND),
                            .tv_usec = (suseconds_t)(duration % SECOND / MICROSECOND)};
}

void clock_leave_namespace(void)
{
    AUTO_BUFFER struct buffer offsets = {0};
    file_read("/proc/self/timens_offsets", KIB, &offsets);
    char *at = (char *)text_after(buffer_string(&offsets), "monotonic");
    if (!at)
        return;
    namespace_offset = (uint64_t)strtoll(at, &at, 10) * SECOND;
    namespace_offset += strtoull(at, NULL, 10);
}

uint64_t duration_from_timespec(struct timespec time)
{
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

uint64_t clock_read(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return duration_from_timespec(now);
}

uint64_t clock_now(void)
{
    return clock_read(CLOCK_MONOTONIC) - namespace_offset;
}
