/* An EVENT as users write it: a number, a name, a probe, a counter or a breakpoint, and where they
 * apply a suffix and a condition. */
#pragma once

#include "proto/base/error.h"
#include "proto/config/events/pattern.h"

#include <linux/perf_event.h>
#include <stdbool.h>

#define EVENT_TEXT_MAX 8192

struct event_spec {
    enum event_kind kind;
    /* For any kind but a debug id, the values hold only the function: a session adds the rest. */
    struct event_pattern pattern;
    struct event_extras extras;
    bool hears_programs;         /* programs must be told to emit their events */
    char *name;                  /* without its suffix and condition */
    char *path;                  /* of a uprobe or a USDT probe */
    char *group;                 /* a USDT probe's provider, or a tracepoint's system */
    char *member;                /* the symbol, the name in that group, or a signpost's name */
    struct perf_event_attr attr; /* of a counter or a breakpoint */
};

/* SPEC needs event_spec_done() even after a failure. */
int event_spec_parse(const char *text, struct event_spec *spec, struct error *error);
void event_spec_done(struct event_spec *spec);
#define AUTO_EVENT_SPEC CLEANUP(event_spec_done)

bool event_spec_may_be_end(const struct event_spec *spec);
/* Has SPEC weigh its samples by FIELD, and so match only the one event of a call that has it. */
int event_spec_weigh(struct event_spec *spec, enum condition_field field, struct error *error);

/* Counters and breakpoints trigger samples, but give no events. */
static inline bool event_kind_counts(enum event_kind kind)
{
    return kind == EVENT_KIND_COUNTER || kind == EVENT_KIND_WATCH;
}

/* Whether PATTERN can match an id whose bits under MASK are those of VALUE. */
bool event_pattern_overlaps(const struct event_pattern *pattern, __u32 mask, __u32 value);
/* Whether one event could match both, if their conditions held. */
bool event_specs_overlap(const struct event_spec *left, const struct event_spec *right);
