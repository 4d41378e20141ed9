#include "proto/query/recording/coverage.h"

#include "proto/query/stream/members.h"

#include <sys/param.h>

#define LAPSES_TOLD 10

bool record_read_anchor(const struct stream_record *record, struct anchor *anchor)
{
    bool is_session = record->type == RECORD_SESSION;
    uint64_t wall = 0;
    if ((!is_session && record->type != RECORD_NOTE) ||
        !members_read_date(span_member(record->json, is_session ? "wall_start" : "wall"), &wall))
        return false;
    *anchor = (struct anchor){is_session ? 0 : record->time, wall};
    return true;
}

uint64_t record_gap(const struct stream_record *record)
{
    if (record->type != RECORD_NOTE)
        return 0;
    return MIN(span_uint(span_member(record->json, "gap")), record->time);
}

bool record_is_plain_note(const struct stream_record *record)
{
    return record->type == RECORD_NOTE && record_gap(record) == 0 &&
           !span_member(record->json, "wall").text;
}

static void add_lapse(struct coverage *coverage, const struct stream_record *note,
                      struct allowance *allowance)
{
    AUTO_BUFFER struct buffer text = {0};
    const char *cause =
        members_read_name(span_member(note->json, "message"), LAPSE_CAUSE_MAX, allowance, &text);
    uint64_t floor = coverage->n_lapses > 0 ? coverage->lapses[coverage->n_lapses - 1].end : 0;
    if (record_gap(note) > 0 && note->time <= floor)
        return;
    allowance_keep_text(allowance, cause);
    *ARRAY_PUSH(coverage->lapses, coverage->n_lapses, coverage->lapses_capacity) = (struct lapse){
        MAX(note->time - record_gap(note), floor), MAX(note->time, floor), xstrdup(cause ?: "")};
    if (coverage->n_lapses > LAPSES_MAX)
        allowance_refuse(allowance, "it has more gaps and jumps of the clock");
}

void coverage_take(struct coverage *coverage, const struct stream_record *record,
                   struct allowance *allowance)
{
    struct chronology *chronology = &coverage->chronology;
    chronology->last = MAX(chronology->last, record->time);
    if (record->type != RECORD_SESSION && record->type != RECORD_NOTE)
        return;
    if (record->type == RECORD_SESSION && coverage->n_sessions++ == 0)
        chronology->first = record->time;
    struct anchor anchor;
    if (coverage->n_sessions == 1 && record_read_anchor(record, &anchor))
        chronology_add_anchor(chronology, anchor.time, anchor.wall);
    if (record->type == RECORD_NOTE && !record_is_plain_note(record))
        add_lapse(coverage, record, allowance);
}

bool lapse_cut(struct lapse *lapse, uint64_t from, uint64_t to)
{
    if (lapse->end <= from || lapse->start >= to)
        return false;
    lapse->start = MAX(lapse->start, from);
    lapse->end = MIN(lapse->end, to);
    return from < to;
}

uint64_t coverage_missing(const struct coverage *coverage, uint64_t from, uint64_t to)
{
    uint64_t missing = 0;
    ARRAY_FOREACH (whole, coverage->lapses, coverage->n_lapses) {
        struct lapse lapse = *whole;
        if (lapse_cut(&lapse, from, to))
            missing += lapse.end - lapse.start;
    }
    return missing;
}

static void explain_lapse(const struct chronology *chronology, const struct lapse *lapse,
                          struct buffer *out)
{
    if (lapse->start < lapse->end)
        buffer_printf(out, "no data from %s",
                      chronology_describe(chronology, lapse->start, lapse->end).text);
    else
        buffer_printf(out, "the clock jumped from %s to %s",
                      wall_format_local(chronology_wall(chronology, lapse->end - 1) + 1, 3).text,
                      wall_format_local(chronology_wall(chronology, lapse->end), 3).text);
    buffer_printf(out, "%s%s%c", lapse->cause[0] ? ": " : "", lapse->cause, '\0');
}

void coverage_explain(const struct coverage *coverage, uint64_t from, uint64_t to,
                      struct buffer *messages)
{
    size_t count = 0;
    ARRAY_FOREACH (whole, coverage->lapses, coverage->n_lapses) {
        struct lapse lapse = *whole;
        if (lapse_cut(&lapse, from, to) && count++ < LAPSES_TOLD)
            explain_lapse(&coverage->chronology, &lapse, messages);
    }
    if (count > LAPSES_TOLD)
        buffer_printf(messages,
                      "and %zu more gaps or jumps of the clock, which `kperfctl dump` lists as "
                      "notes; in all, %s of %s has no data%c",
                      count - LAPSES_TOLD,
                      duration_format_long(coverage_missing(coverage, from, to)).text,
                      duration_format_long(to - from).text, '\0');
}

void coverage_done(struct coverage *coverage)
{
    ARRAY_FOREACH (lapse, coverage->lapses, coverage->n_lapses)
        free(lapse->cause);
    free(coverage->lapses);
    chronology_done(&coverage->chronology);
    *coverage = (struct coverage){0};
}
