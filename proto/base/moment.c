#include "proto/base/moment.h"

#include "proto/base/text.h"

#include <sys/param.h>

/* Where a moment lies. One that is outside the range has the time of the nearer end. */
struct position {
    uint64_t time;
    enum {
        BEFORE = -1,
        INSIDE,
        AFTER
    } side;
};

/* The times at which the clock showed a reading. Two are enough to refuse it. */
struct search {
    const struct chronology *chronology;
    const struct moment *moment;
    uint64_t times[2];
    size_t count;
    const struct anchor *jump; /* at which the clock was moved past it */
    bool is_skipped_by_zone;
};

int moment_parse(const char *name, const char *text, struct moment *moment, struct error *error)
{
    *moment = (struct moment){.name = name, .text = text};
    if (!text)
        return 0;
    const char *duration = text_after(text, "-") ?: text;
    moment->kind = duration == text ? MOMENT_FROM_START : MOMENT_FROM_END;
    struct error cause;
    if (text_equal(duration, "0") || duration_parse(duration, &moment->duration, &cause) == 0)
        return 0;
    moment->kind = MOMENT_CLOCK;
    if (reading_parse(text, &moment->reading))
        return 0;
    if (!strpbrk(duration, ":-") && strspn(duration, "0123456789.") > 0)
        return error_set(error, cause.kind, "%s: %s", name, cause.message);
    return error_set(error, ERROR_INVALID_CONFIG,
                     "%s: \"%.100s\" is not a duration or a clock time; write 90s from the start, "
                     "-5m from the end, 15:38, \"2026-12-30 03:00\" or 2026-12-30T03:00:00Z",
                     name, text);
}

int moment_check_order(const struct moment *from, const struct moment *to, struct error *error)
{
    bool is_wrong = false;
    if (to->kind == MOMENT_FROM_START && from->kind <= MOMENT_FROM_START)
        is_wrong = to->duration <= from->duration;
    if (to->kind == MOMENT_FROM_END && from->kind == MOMENT_FROM_END)
        is_wrong = to->duration >= from->duration;
    if (!is_wrong)
        return 0;
    return error_set(error, ERROR_INVALID_CONFIG, "%s must be later than %s; both count %s",
                     to->name, from->name ?: "the start",
                     to->kind == MOMENT_FROM_END ? "back from the end" : "from the start");
}

static struct range_text describe_range(const struct chronology *chronology)
{
    return chronology_describe(chronology, chronology->first, chronology->last);
}

/* READING itself if it has a date. */
static struct reading on_day(struct reading reading, int64_t day)
{
    reading.seconds += reading.has_date ? 0 : day * WALL_DAY_SECONDS;
    return reading;
}

/* Finds up to two wall times from LOW to before HIGH at which the clock shows the reading. */
static size_t find_walls(struct search *search, uint64_t low, uint64_t high, uint64_t found[2])
{
    const struct reading *wanted = &search->moment->reading;
    size_t count = 0;
    int64_t day = wanted->has_date ? 0 : wall_local_day(low) - 1;
    for (int64_t end = wanted->has_date ? 0 : wall_local_day(high) + 1; day <= end && count < 2;
         day++) {
        struct reading reading = on_day(*wanted, day);
        uint64_t walls[2];
        size_t n_walls = reading_find(&reading, walls);
        search->is_skipped_by_zone |= n_walls == 0 && !reading.has_zone &&
                                      reading.seconds > wall_local_seconds(low) &&
                                      reading.seconds < wall_local_seconds(high);
        for (size_t i = 0; i < n_walls && count < 2; i++)
            if (walls[i] >= low && walls[i] < high)
                found[count++] = walls[i];
    }
    return count;
}

/* The clock runs evenly from START to before END, and is then moved by NEXT, if there is one. */
static void search_stretch(struct search *search, uint64_t start, uint64_t end,
                           const struct anchor *next)
{
    uint64_t low = chronology_wall(search->chronology, start);
    uint64_t high = MIN(low + (end - start), WALL_MAX);
    uint64_t walls[2];
    size_t count = find_walls(search, low, high, walls);
    for (size_t i = 0; i < count && search->count < 2; i++)
        search->times[search->count++] = start + (walls[i] - low);
    if (next && next->wall > high && find_walls(search, high, next->wall, walls) > 0)
        search->jump = next;
}

static void search_range(struct search *search)
{
    const struct chronology *chronology = search->chronology;
    uint64_t start = chronology->first;
    ARRAY_FOREACH (anchor, chronology->anchors, chronology->n_anchors) {
        if (anchor->time <= start || anchor->time > chronology->last || search->count == 2)
            continue;
        search_stretch(search, start, anchor->time, anchor);
        start = anchor->time;
    }
    search_stretch(search, start, chronology->last + 1, NULL);
}

static int refuse_ambiguous(const struct search *search, struct error *error)
{
    const struct chronology *chronology = search->chronology;
    uint64_t one = chronology_wall(chronology, search->times[0]);
    uint64_t other = chronology_wall(chronology, search->times[1]);
    if (one == other)
        return error_set(error, ERROR_INVALID_CONFIG,
                         "the clock was set back, and showed that twice; write %.3fs or %.3fs, "
                         "from the start",
                         (double)(search->times[0] - chronology->origin) / SECOND,
                         (double)(search->times[1] - chronology->origin) / SECOND);
    return error_set(error, ERROR_INVALID_CONFIG, "%s; write which, such as \"%s\" or \"%s\"",
                     wall_local_day(one) == wall_local_day(other)
                         ? "the zone's clocks went back, and showed that twice"
                         : "that is on more than one day",
                     wall_format_local(one, 0).text, wall_format_local(other, 0).text);
}

static int refuse_skipped(const struct search *search, struct error *error)
{
    const struct anchor *jump = search->jump;
    if (!jump)
        return error_set(error, ERROR_INVALID_CONFIG,
                         "the zone's clocks went forward past that; give a time before or after");
    return error_set(error, ERROR_INVALID_CONFIG,
                     "the clock jumped past that, from %s to %s, because it was set or the machine "
                     "was suspended; give a time before or after",
                     wall_format_local(chronology_wall(search->chronology, jump->time - 1), 3).text,
                     wall_format_local(jump->wall, 3).text);
}

/* For a reading that the clock did not show within the range. */
static bool is_before_range(const struct chronology *chronology, const struct reading *reading)
{
    uint64_t first = chronology_wall(chronology, chronology->first);
    int64_t start = reading->has_zone ? (int64_t)(first / SECOND) : wall_local_seconds(first);
    uint64_t walls[2];
    if (reading->has_date && reading_find(reading, walls) > 0)
        return walls[0] < first;
    if (reading->has_date)
        return reading->seconds - reading->offset <= start;
    int64_t end = wall_local_seconds(chronology_wall(chronology, chronology->last));
    int64_t day = WALL_DAY_SECONDS;
    int64_t before = (start - reading->seconds + 2 * day) % day;
    int64_t after = (reading->seconds - end % day + day) % day;
    if (before == after)
        return reading->fraction < first % SECOND;
    return before < after;
}

static int locate_reading(const struct chronology *chronology, const struct moment *moment,
                          struct position *position, struct error *error)
{
    if (chronology->n_anchors == 0)
        return error_set(error, ERROR_INVALID_CONFIG,
                         "the recording does not say what the clock showed; give a duration");
    struct search search = {chronology, moment};
    search_range(&search);
    if (search.count > 1)
        return refuse_ambiguous(&search, error);
    if (search.count == 1)
        *position = (struct position){search.times[0], INSIDE};
    else if (search.jump || search.is_skipped_by_zone)
        return refuse_skipped(&search, error);
    else if (is_before_range(chronology, &moment->reading))
        *position = (struct position){chronology->first, BEFORE};
    else
        *position = (struct position){chronology->last, AFTER};
    return 0;
}

static struct position locate_duration(const struct chronology *chronology,
                                       const struct moment *moment)
{
    if (moment->kind == MOMENT_FROM_END && moment->duration > chronology->last)
        return (struct position){chronology->first, BEFORE};
    uint64_t time = moment->kind == MOMENT_FROM_END ? chronology->last - moment->duration
                                                    : chronology->origin + moment->duration;
    if (time < chronology->first)
        return (struct position){chronology->first, BEFORE};
    if (time > chronology->last)
        return (struct position){chronology->last, AFTER};
    return (struct position){time, INSIDE};
}

/* Leaves POSITION alone if the moment is absent. */
static int locate(const struct chronology *chronology, const struct moment *moment,
                  struct position *position, struct error *error)
{
    struct error cause;
    if (moment->kind == MOMENT_FROM_START || moment->kind == MOMENT_FROM_END)
        *position = locate_duration(chronology, moment);
    if (moment->kind != MOMENT_CLOCK || locate_reading(chronology, moment, position, &cause) == 0)
        return 0;
    return error_set(error, cause.kind, "%s %s: %s. The data run from %s", moment->name,
                     moment->text, cause.message, describe_range(chronology).text);
}

static int refuse_outside(const struct chronology *chronology, const struct moment *moment,
                          const char *where, struct error *error)
{
    return error_set(error, ERROR_NOT_FOUND, "%s %s is %s of the data, which run from %s",
                     moment->name, moment->text, where, describe_range(chronology).text);
}

int window_resolve(const struct chronology *chronology, const struct moment *from,
                   const struct moment *to, struct window *window, struct error *error)
{
    struct position start = {chronology->first, INSIDE};
    struct position end = {chronology->last, INSIDE};
    if (locate(chronology, from, &start, error) < 0 || locate(chronology, to, &end, error) < 0)
        return error_code(error);
    if (from->kind != MOMENT_ABSENT && start.side != BEFORE && start.time == chronology->last)
        return refuse_outside(chronology, from, "past the end", error);
    if (to->kind != MOMENT_ABSENT && end.side != AFTER && end.time == chronology->first)
        return refuse_outside(chronology, to, "before the start", error);
    if (end.time <= start.time && chronology->first < chronology->last)
        return error_set(error, ERROR_INVALID_CONFIG,
                         "%s %s must be later than %s %s. The data run from %s", to->name, to->text,
                         from->name, from->text, describe_range(chronology).text);
    *window = (struct window){start.time, end.time, start.side == BEFORE, end.side == AFTER};
    return 0;
}
