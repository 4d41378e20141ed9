#include "proto/query/recording/quality.h"

#include "proto/wire/names.h"

#include <inttypes.h>

void quality_read_summary(struct quality *quality, struct span summary)
{
    quality->samples = span_uint(span_member(summary, "samples"));
    quality->events = span_uint(span_member(summary, "events"));
    quality->stalls = span_uint(span_member(summary, "stalls"));
    quality->lost.count = span_uint(span_member(summary, "lost"));
    struct span truncated = span_member(summary, "truncated");
    for (int end = 0; end < STACK_END_COUNT; end++)
        quality->ends[end] = span_uint(span_member(truncated, stack_end_names[end]));
    quality->ends[STACK_END_ROOT] = span_uint(span_member(summary, "complete"));
    quality->inferred = span_uint(span_member(summary, "inferred"));
    quality->has_summary = true;
}

static void count(struct quality *quality, enum record_type type, struct span line)
{
    quality->samples += type == RECORD_SAMPLE;
    quality->events += type == RECORD_EVENT;
    quality->stalls += type == RECORD_STALL;
    if (type == RECORD_LOST)
        loss_add(&quality->lost, line);
    if (type == RECORD_SESSION)
        loss_read_session(&quality->lost, line);
}

enum record_type quality_count_line(struct quality *quality, struct span line)
{
    enum record_type type = record_type_of(line);
    count(quality, type, line);
    if (type == RECORD_SUMMARY)
        quality_read_summary(quality, line);
    return type;
}

void quality_count_record(struct quality *quality, const struct stream_record *record)
{
    count(quality, record->type, record->json);
    if (record->type == RECORD_SAMPLE && record->ustack) {
        quality->ends[record->ustack->end]++;
        quality->inferred += (record->ustack->flags & STACK_INFERRED) != 0;
    }
    quality->has_summary |= record->type == RECORD_SUMMARY;
}

static void describe_stacks(const struct quality *quality, struct buffer *out)
{
    uint64_t total = 0;
    for (int end = 0; end < STACK_END_COUNT; end++)
        total += quality->ends[end];
    if (total == 0)
        return;
    /* Rounded down, so that 100% means all of them. */
    uint64_t tenths = quality->ends[STACK_END_ROOT] * 1000 / total;
    buffer_printf(out, ", %" PRIu64 ".%" PRIu64 "%% of user stacks complete", tenths / 10,
                  tenths % 10);
    const char *separator = " (cut: ";
    for (int end = STACK_END_ROOT + 1; end < STACK_END_COUNT; end++) {
        if (quality->ends[end] == 0)
            continue;
        buffer_printf(out, "%s%" PRIu64 " %s", separator, quality->ends[end], stack_end_names[end]);
        separator = ", ";
    }
    if (quality->ends[STACK_END_ROOT] < total)
        buffer_append_char(out, ')');
    if (quality->inferred > 0)
        buffer_printf(out, ", %" PRIu64 " with callers inferred past a gap", quality->inferred);
}

void quality_describe(const struct quality *quality, struct buffer *out)
{
    buffer_printf(out, "%" PRIu64 " samples", quality->samples);
    describe_stacks(quality, out);
    if (quality->events > 0)
        buffer_printf(out, ", %" PRIu64 " events", quality->events);
    if (quality->stalls > 0)
        buffer_printf(out, ", %" PRIu64 " stalls", quality->stalls);
    buffer_append_string(out, ", ");
    loss_describe(&quality->lost, quality->samples + quality->events + quality->stalls, out);
}
