/* The time that a recording covers: its range, its clock, and where it has no data. */
#pragma once

#include "proto/base/chronology.h"
#include "proto/query/stream/allowance.h"
#include "proto/wire/record.h"

/* With an allowance. */
#define LAPSES_MAX 100000
#define LAPSE_CAUSE_MAX 1024

/* A stretch with no data; or, with no length, an instant at which the clock jumped. */
struct lapse {
    uint64_t start;
    uint64_t end;
    char *cause;
};

/* It starts zeroed. */
struct coverage {
    struct chronology chronology; /* with the clock of the first session */
    struct lapse *lapses;         /* in order, and without overlaps */
    size_t n_lapses, lapses_capacity;
    size_t n_sessions;
};

/* Returns whether RECORD says what the clock showed, and otherwise leaves ANCHOR alone. */
bool record_read_anchor(const struct stream_record *record, struct anchor *anchor);
/* How long before its time there is no data, if it is such a note; or 0. */
uint64_t record_gap(const struct stream_record *record);
/* Whether it is a note that a view of a file passes on as it is. Others are told as lapses. */
bool record_is_plain_note(const struct stream_record *record);

/* Give it every record. ALLOWANCE may be null. */
void coverage_take(struct coverage *coverage, const struct stream_record *record,
                   struct allowance *allowance);
/* Cuts LAPSE to the time from FROM to TO. Returns false if none of it is there. */
bool lapse_cut(struct lapse *lapse, uint64_t from, uint64_t to);
/* How much of the time from FROM to TO has no data. */
uint64_t coverage_missing(const struct coverage *coverage, uint64_t from, uint64_t to);
/* Appends a terminated message for each of the first lapses there, and one for the rest. */
void coverage_explain(const struct coverage *coverage, uint64_t from, uint64_t to,
                      struct buffer *messages);
void coverage_done(struct coverage *coverage);
