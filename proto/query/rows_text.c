/* Rows as labels for a table, and as JSON. */
#include "proto/query/rows.h"

#include "proto/base/json/write.h"
#include "proto/base/text.h"
#include "proto/wire/names.h"

#include <inttypes.h>

#define NO_QUEUE "[no queue]"

static void append_frame_label(enum rows_by by, const struct stream_frame *frame,
                               struct buffer *out)
{
    if (by == ROWS_BY_LINE && frame->file) {
        text_append_printable(out, frame->file);
        buffer_printf(out, frame->line > 0 || !frame->language ? ":%u  " : "  ", frame->line);
        text_append_printable(out, frame_label(frame));
        return;
    }
    if (by != ROWS_BY_MODULE) {
        text_append_printable(out, frame_label(frame));
        buffer_append_string(out, "  ");
    }
    text_append_printable(out, frame->module->name);
}

void rows_append_label(enum rows_by by, const struct row *row, struct buffer *out)
{
    if (row->frame) {
        append_frame_label(by, row->frame, out);
    } else if (row->thread) {
        text_append_printable(out, rows_thread_name(by, row->thread));
        buffer_printf(out, " (%u)", by == ROWS_BY_THREAD ? row->thread->tid : row->thread->pid);
    } else {
        text_append_printable(out, row->queue ? row->queue->name : NO_QUEUE);
        if (row->queue && row->queue->label)
            buffer_printf(out, " (%" PRIu64 ")", row->queue->serial);
    }
}

static void put_frame(struct buffer *out, enum rows_by by, const struct stream_frame *frame)
{
    if (by != ROWS_BY_MODULE) {
        json_put_string(out, "function", frame_label(frame));
        json_put_string(out, "file", frame->file);
        json_put_string(out, "runtime", language_names[frame->language]);
    }
    if (by == ROWS_BY_LINE && frame->line > 0)
        json_put_uint(out, "line", frame->line);
    json_put_string(out, "module", frame->module->name);
}

static void put_measure(struct buffer *out, const struct measure *measure)
{
    json_put_string(out, "measure", measure->name);
    json_put_string(out, "unit", measure->unit->name);
}

void rows_put_identity(struct buffer *out, enum rows_by by, const struct row *row)
{
    if (row->frame) {
        put_frame(out, by, row->frame);
    } else if (row->thread) {
        json_put_uint(out, "pid", row->thread->pid);
        if (by == ROWS_BY_THREAD)
            json_put_uint(out, "tid", row->thread->tid);
        json_put_string(out, "comm", rows_thread_name(by, row->thread));
    } else {
        json_put_string(out, "queue", row->queue ? row->queue->name : NO_QUEUE);
    }
    if (row->queue) {
        json_put_uint(out, "serial", row->queue->serial);
        json_put_string(out, "label", row->queue->label);
    }
    put_measure(out, row->measure);
}

void rows_put_amounts(struct buffer *out, const struct row *row)
{
    json_put_uint(out, "self", row->self.weight);
    json_put_uint(out, "total", row->total.weight);
    json_put_uint(out, "self_off_cpu", row->self.off_cpu);
    json_put_uint(out, "total_off_cpu", row->total.off_cpu);
    json_put_uint(out, "self_samples", row->self.samples);
    json_put_uint(out, "total_samples", row->total.samples);
}

void rows_put_row(struct buffer *out, enum rows_by by, const struct row *row)
{
    json_open(out, NULL, '{');
    rows_put_identity(out, by, row);
    rows_put_amounts(out, row);
    json_close(out, '}');
}

void rows_put_totals(struct buffer *out, const struct profile *profile)
{
    json_open(out, "totals", '[');
    TABLE_FOREACH (struct measure, measure, &profile->measures) {
        if (measure->samples == 0)
            continue;
        json_open(out, NULL, '{');
        put_measure(out, measure);
        json_put_uint(out, "samples", measure->samples);
        json_put_uint(out, "weight", measure->weight);
        json_put_uint(out, "off_cpu", measure->off_cpu);
        json_close(out, '}');
    }
    json_close(out, ']');
}

void rows_put(struct buffer *out, const struct profile *profile, const struct rows *rows,
              size_t limit)
{
    json_put_string(out, "by", rows_by_names[rows->by]);
    json_open(out, "rows", '[');
    size_t rank = 0;
    ARRAY_FOREACH (row, rows->items, rows->count) {
        rank = row > rows->items && row[-1].measure == row->measure ? rank + 1 : 0;
        if (limit == 0 || rank < limit)
            rows_put_row(out, rows->by, row);
    }
    json_close(out, ']');
    rows_put_totals(out, profile);
}
