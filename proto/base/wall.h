/* The wall clock, in nanoseconds since 1970, and the user's time zone. */
#pragma once

#include "proto/base/duration.h"

#include <stdbool.h>

#define WALL_DAY_SECONDS 86400
/* In 2262. */
#define WALL_MAX (INT64_MAX / SECOND * SECOND - 1)

/* What a clock shows: a time of day, perhaps a date, and perhaps its zone. */
struct reading {
    int64_t seconds; /* since 1970 on that clock, or with no date since midnight */
    uint32_t fraction;
    int32_t offset; /* in seconds east of UTC */
    bool has_date, has_zone;
};

struct wall_text {
    char text[48];
};

/* "15:38", "15:38:07.25", "2026-12-30", "2026-12-30 03:00", or RFC 3339. */
bool reading_parse(const char *text, struct reading *reading);
/* The wall times at which a reading with a date was true, earliest first. In the user's zone there
 * are none or two where its offset changes. One before 1970 or after WALL_MAX is left out. */
size_t reading_find(const struct reading *reading, uint64_t walls[2]);

/* RFC 3339, from 1970 to WALL_MAX. */
bool wall_parse(const char *text, uint64_t *wall);
/* The seconds since 1970 that the user's clock shows. */
int64_t wall_local_seconds(uint64_t wall);

static inline int64_t wall_local_day(uint64_t wall)
{
    return wall_local_seconds(wall) / WALL_DAY_SECONDS;
}

/* "2026-12-30T02:00:00.000000000Z". It needs no zone file, so it suits a sandbox. */
struct wall_text wall_format_utc(uint64_t wall);
/* "2026-12-30 03:00:00 +01:00", which reading_parse() takes. DECIMALS, up to 9, are cut off. */
struct wall_text wall_format_local(uint64_t wall, int decimals);
