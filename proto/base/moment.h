/* A TIME as a user writes it, and the window that two of them choose on a chronology. */
#pragma once

#include "proto/base/chronology.h"

enum moment_kind {
    MOMENT_ABSENT,
    MOMENT_FROM_START, /* 90s */
    MOMENT_FROM_END,   /* -5m */
    MOMENT_CLOCK,      /* 15:38, 2026-12-30 03:00, or RFC 3339 */
};

/* A zeroed one is absent. */
struct moment {
    enum moment_kind kind;
    uint64_t duration;
    struct reading reading;
    const char *name; /* "--from"; messages quote these two */
    const char *text;
};

struct window {
    uint64_t from;     /* both lie in the chronology's range */
    uint64_t to;       /* exclusive, unless it is the range's end */
    bool starts_early; /* more was asked for than there is */
    bool ends_late;
};

/* TEXT may be null, for absent. It and NAME must outlast MOMENT. */
int moment_parse(const char *name, const char *text, struct moment *moment, struct error *error);

/* Whether it depends on the user's zone, which a daemon does not know. */
static inline bool moment_is_local(const struct moment *moment)
{
    return moment->kind == MOMENT_CLOCK && !moment->reading.has_zone;
}

/* Refuses a pair that is in the wrong order on any chronology. */
int moment_check_order(const struct moment *from, const struct moment *to, struct error *error);

/* Fails with ERROR_NOT_FOUND for a window that is wholly outside the range, and otherwise with
 * ERROR_INVALID_CONFIG. Each message gives the range. A time of day that is not in the range stands
 * for the nearest outside it. */
int window_resolve(const struct chronology *chronology, const struct moment *from,
                   const struct moment *to, struct window *window, struct error *error);
