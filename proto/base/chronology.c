#include "proto/base/chronology.h"

#include <sys/param.h>

uint64_t anchor_wall(struct anchor anchor, uint64_t time)
{
    if (time < anchor.time)
        return anchor.wall - MIN(anchor.wall, anchor.time - time);
    return MIN(anchor.wall + (time - anchor.time), WALL_MAX);
}

void chronology_add_anchor(struct chronology *chronology, uint64_t time, uint64_t wall)
{
    struct anchor *last =
        chronology->n_anchors ? &chronology->anchors[chronology->n_anchors - 1] : NULL;
    if (last && time <= last->time)
        last->wall = anchor_wall((struct anchor){time, wall}, last->time);
    else
        *ARRAY_PUSH(chronology->anchors, chronology->n_anchors, chronology->anchors_capacity) =
            (struct anchor){time, wall};
}

uint64_t chronology_wall(const struct chronology *chronology, uint64_t time)
{
    if (chronology->n_anchors == 0)
        return 0;
    size_t count = ARRAY_COUNT_UP_TO(chronology->anchors, chronology->n_anchors, time, time);
    return anchor_wall(chronology->anchors[count > 0 ? count - 1 : 0], time);
}

struct range_text chronology_describe(const struct chronology *chronology, uint64_t from,
                                      uint64_t to)
{
    struct range_text result;
    int decimals = to - from < MINUTE ? 3 : 0;
    if (chronology->n_anchors == 0)
        snprintf(result.text, sizeof(result.text), "%s to %s", duration_format_long(from).text,
                 duration_format_long(to).text);
    else
        snprintf(result.text, sizeof(result.text), "%s to %s (%s)",
                 wall_format_local(chronology_wall(chronology, from), decimals).text,
                 wall_format_local(chronology_wall(chronology, to), decimals).text,
                 duration_format_long(to - from).text);
    return result;
}

void chronology_done(struct chronology *chronology)
{
    free(chronology->anchors);
    *chronology = (struct chronology){0};
}
