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

/* A function is matched by its name alone, since a program's file may be renamed between builds.
 * But one that is in several modules is kept apart in those that both sides have. */
struct matching {
    enum rows_by by;
    struct rows rows[SIDE_COUNT];
    struct table names;   /* for each, in how many rows of each side it is */
    struct table modules; /* the same */
    struct buffer name;
};

static size_t *counts_of(struct table *table, const char *key, size_t length)
{
    return table_insert(table, key, length, SIDE_COUNT * sizeof(size_t), NULL);
}

static size_t *module_counts(struct matching *matching, const struct row *row)
{
    const char *module = row->frame ? row->frame->module->name : "";
    return counts_of(&matching->modules, module, strlen(module));
}

static size_t *name_counts(struct matching *matching, const struct row *row)
{
    name_row(matching->by, row, &matching->name);
    return counts_of(&matching->names, matching->name.data, matching->name.length);
}

static void add_side(struct table *matched, struct matching *matching, enum side side)
{
    struct buffer *name = &matching->name;
    ARRAY_FOREACH (row, matching->rows[side].items, matching->rows[side].count) {
        const size_t *names = name_counts(matching, row);
        const size_t *modules = module_counts(matching, row);
        if (row->frame && MAX(names[SIDE_BEFORE], names[SIDE_AFTER]) > 1 &&
            MIN(modules[SIDE_BEFORE], modules[SIDE_AFTER]) > 0)
            buffer_printf(name, "%c%s", '\0', row->frame->module->name);
        struct change *change =
            table_insert(matched, name->data, name->length, sizeof(*change), NULL);
        change->row = *row;
        change->self[side] += row->self.weight;
        change->total[side] += row->total.weight;
    }
}

static void match(const struct profile *const profiles[SIDE_COUNT], const struct rows_query *query,
                  struct table *matched)
{
    struct matching matching = {query->by};
    for (int side = 0; side < SIDE_COUNT; side++) {
        rows_compute(profiles[side], query, &matching.rows[side]);
        ARRAY_FOREACH (row, matching.rows[side].items, matching.rows[side].count) {
            name_counts(&matching, row)[side]++;
            module_counts(&matching, row)[side]++;
        }
    }
    for (int side = 0; side < SIDE_COUNT; side++) {
        add_side(matched, &matching, side);
        rows_done(&matching.rows[side]);
    }
    table_done(&matching.names);
    table_done(&matching.modules);
    buffer_done(&matching.name);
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
    const struct rows_query query = {.by = by, .filter.measure = measure};
    CLEANUP(table_done) struct table matched = {0};
    match(profiles, &query, &matched);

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
