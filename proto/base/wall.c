#include "proto/base/wall.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

/* Each of these takes what it names from the start of *TEXT, and says whether that was there. */
static bool take_one_of(const char **text, const char *characters)
{
    if (**text == '\0' || !strchr(characters, **text))
        return false;
    ++*text;
    return true;
}

static bool take_number(const char **text, int min_digits, int max_digits, int max, int *number)
{
    int n_digits = 0;
    for (*number = 0; n_digits < max_digits && isdigit((unsigned char)**text); n_digits++)
        *number = *number * 10 + (*(*text)++ - '0');
    return n_digits >= min_digits && *number <= max;
}

static bool take_date(const char **text, struct reading *reading)
{
    int year = 0;
    int month = 0;
    int day = 0;
    if (!take_number(text, 4, 4, 9999, &year) || !take_one_of(text, "-") ||
        !take_number(text, 1, 2, 12, &month) || !take_one_of(text, "-") ||
        !take_number(text, 1, 2, 31, &day))
        return false;
    struct tm parts = {.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day};
    reading->seconds = timegm(&parts);
    /* timegm() carries a day that the month lacks into the next. */
    return parts.tm_mon == month - 1;
}

static bool take_time(const char **text, struct reading *reading)
{
    int hour = 0;
    int minute = 0;
    int second = 0;
    if (!take_number(text, 1, 2, 23, &hour) || !take_one_of(text, ":") ||
        !take_number(text, 2, 2, 59, &minute))
        return false;
    bool has_seconds = take_one_of(text, ":");
    if (has_seconds && !take_number(text, 2, 2, 60, &second))
        return false;
    reading->seconds += hour * 3600 + minute * 60 + second;
    if (has_seconds && take_one_of(text, "."))
        for (uint32_t unit = SECOND / 10; isdigit((unsigned char)**text); unit /= 10)
            reading->fraction += unit * (uint32_t)(*(*text)++ - '0');
    return true;
}

static bool take_zone(const char **text, struct reading *reading)
{
    int hours = 0;
    int minutes = 0;
    take_one_of(text, " ");
    int sign = **text == '-' ? -1 : 1;
    if (take_one_of(text, "Zz"))
        return true;
    if (!take_one_of(text, "+-") || !take_number(text, 2, 2, 23, &hours))
        return false;
    if ((take_one_of(text, ":") || **text != '\0') && !take_number(text, 2, 2, 59, &minutes))
        return false;
    reading->offset = sign * (hours * 3600 + minutes * 60);
    return true;
}

bool reading_parse(const char *text, struct reading *reading)
{
    *reading = (struct reading){.has_date = text[strspn(text, "0123456789")] == '-'};
    if (!reading->has_date)
        return take_time(&text, reading) && *text == '\0';
    if (!take_date(&text, reading) ||
        (*text != '\0' && !(take_one_of(&text, "Tt ") && take_time(&text, reading))))
        return false;
    reading->has_zone = *text != '\0';
    return !reading->has_zone || (take_zone(&text, reading) && *text == '\0');
}

static int64_t local_offset(time_t seconds)
{
    struct tm parts = {0};
    localtime_r(&seconds, &parts);
    return parts.tm_gmtoff;
}

/* mktime() would choose one of two, and make one up where there is none. */
size_t reading_find(const struct reading *reading, uint64_t walls[2])
{
    size_t count = 0;
    for (int side = -1; side <= 1; side += 2) {
        int64_t offset = reading->has_zone
                             ? reading->offset
                             : local_offset(reading->seconds + (int64_t)side * WALL_DAY_SECONDS);
        int64_t seconds = reading->seconds - offset;
        if (seconds < 0 || (uint64_t)seconds > WALL_MAX / SECOND ||
            (!reading->has_zone && local_offset(seconds) != offset))
            continue;
        walls[count] = (uint64_t)seconds * SECOND + reading->fraction;
        count += count == 0 || walls[1] != walls[0];
    }
    return count;
}

bool wall_parse(const char *text, uint64_t *wall)
{
    struct reading reading;
    uint64_t walls[2];
    if (!reading_parse(text, &reading) || !reading.has_zone || reading_find(&reading, walls) == 0)
        return false;
    *wall = walls[0];
    return true;
}

int64_t wall_local_seconds(uint64_t wall)
{
    time_t seconds = (time_t)(wall / SECOND);
    return seconds + local_offset(seconds);
}

static struct wall_text format(time_t seconds, char separator, uint64_t fraction, int decimals,
                               const char *zone)
{
    struct wall_text result;
    struct tm parts;
    char digits[16];
    snprintf(digits, sizeof(digits), ".%09" PRIu64, fraction % SECOND);
    size_t length = strftime(result.text, sizeof(result.text), "%F %T", gmtime_r(&seconds, &parts));
    *strchrnul(result.text, ' ') = separator;
    snprintf(result.text + length, sizeof(result.text) - length, "%.*s%s",
             decimals > 0 ? decimals + 1 : 0, digits, zone);
    return result;
}

struct wall_text wall_format_utc(uint64_t wall)
{
    return format((time_t)(wall / SECOND), 'T', wall, 9, "Z");
}

struct wall_text wall_format_local(uint64_t wall, int decimals)
{
    int offset = (int)local_offset((time_t)(wall / SECOND));
    char zone[16];
    snprintf(zone, sizeof(zone), " %c%02d:%02d", offset < 0 ? '-' : '+', abs(offset) / 3600,
             abs(offset) / 60 % 60);
    return format(wall_local_seconds(wall), ' ', wall, decimals, zone);
}
