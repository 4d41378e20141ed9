#include "proto/query/changes.h"

#include <sys/param.h>

static void name_row(enum rows_by by, const struct row *row, struct buffer *name)
{
    buffer_clear(name);
    if (row->thread)
        buffer_append_string(name, row->thread->comm);
    else if (row->queue)
        buffer_append_string(name, row->queue->name);
    else if (row->frame)
        buffer_append_string(name, by == ROWS_BY_MODULE ? row->frame->module->name
                                                        : frame_label(row->frame));
    buffer_append_char(name, '\0');
    if (row->frame && by == ROWS_BY_LINE)
        buffer_printf(name, "%s:%u", basename(row->frame->file ?: ""), row->frame->line);
}

static void add_side(struct table *matched, const struct profile *profile,
                     const struct rows_query *query, enum side side)
{
    AUTO_ROWS struct rows rows = {0};
    AUTO_BUFFER struct buffer name = {0};
    rows_compute(profile, query, &rows);
    ARRAY_FOREACH (row, rows.items, rows.count) {
        name_row(query->by, row, &name);
        struct change *change =
            table_insert(matched, name.data, name.length, sizeof(*change), NULL);
        change->row = *row;
        change->self[side] += row->self.weight;
        change->total[side] += row->total.weight;
    }
}

static int descending(double left, double right)
{
    return (left < right) - (left > right);
}

static int compare_signed(const void *left_pointer, const void *right_pointer)
{
    const struct change *left = left_pointer;
    const struct change *right = right_pointer;
    return descending((double)change_in(left->self), (double)change_in(right->self))
               ?: descending((double)change_in(left->total), (double)change_in(right->total));
}

static double size_of(const uint64_t weights[SIDE_COUNT])
{
    return (double)(MAX(weights[SIDE_BEFORE], weights[SIDE_AFTER]) -
                    MIN(weights[SIDE_BEFORE], weights[SIDE_AFTER]));
}

static int compare_sizes(const void *left_pointer, const void *right_pointer)
{
    const struct change *left = left_pointer;
    const struct change *right = right_pointer;
    return descending(size_of(left->self), size_of(right->self))
               ?: descending(size_of(left->total), size_of(right->total));
}

size_t changes_compute(const struct profile *const profiles[SIDE_COUNT], enum rows_by by,
                       const char *measure, size_t limit, struct changes *changes)
{
    const struct rows_query query = {.by = by, .across_modules = true, .filter.measure = measure};
    CLEANUP(table_done) struct table matched = {0};
    for (int side = 0; side < SIDE_COUNT; side++)
        add_side(&matched, profiles[side], &query, side);

    *changes = (struct changes){xcalloc(table_count(&matched), sizeof(struct change))};
    TABLE_FOREACH (struct change, change, &matched)
        changes->items[changes->count++] = *change;
    qsort(changes->items, changes->count, sizeof(struct change), compare_sizes);
    changes->count = MIN(changes->count, limit ?: SIZE_MAX);
    qsort(changes->items, changes->count, sizeof(struct change), compare_signed);
    return table_count(&matched) - changes->count;
}

void changes_done(struct changes *changes)
{
    free(changes->items);
}
