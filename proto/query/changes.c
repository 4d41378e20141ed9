#include "proto/query/changes.h"

#include "proto/query/switches.h"

#include <sys/param.h>

static void name_row(enum rows_by by, const struct row *row, struct buffer *name)
{
    buffer_clear(name);
    if (row->thread)
        buffer_append_string(name, rows_thread_name(by, row->thread));
    else if (row->queue)
        buffer_append_string(name, row->queue->name);
    else if (row->frame)
        buffer_append_string(name, by == ROWS_BY_MODULE ? row->frame->module->name
                                                        : frame_label(row->frame));
    buffer_append_char(name, '\0');
    if (row->frame && by == ROWS_BY_LINE)
        buffer_printf(name, "%s:%u", basename(row->frame->file ?: ""), row->frame->line);
}

/* A row's amounts in the run that is being added. */
struct match {
    struct change change;
    struct amounts latest;
    double self_sum[SIDE_COUNT];
};

static void spread_add(struct spread *spread, double value)
{
    spread->sum += value;
    spread->sum_of_squares += value * value;
}

static void evidence_add(struct evidence *evidence, struct amount total, uint64_t whole)
{
    evidence->samples += total.samples;
    spread_add(&evidence->weight, (double)total.weight);
    spread_add(&evidence->share, (double)total.weight / (double)MAX(whole, 1));
}

struct switching {
    struct table *matched;
    enum rows_by by;
    enum side side;
};

static void add_switches(const struct stream_frame *frame, uint64_t count, void *user)
{
    const struct switching *switching = user;
    AUTO_BUFFER struct buffer name = {0};
    name_row(switching->by, &(struct row){frame}, &name);
    struct match *match = table_find(switching->matched, name.data, name.length);
    if (match)
        match->change.evidence[switching->side].switches += count;
}

static void add_run(struct table *matched, struct changes *changes, const struct store *store,
                    const struct rows_query *query, enum side side)
{
    const struct profile *profile = &store->profile;
    AUTO_ROWS struct rows rows = {0};
    AUTO_BUFFER struct buffer name = {0};
    rows_compute(profile, query, &rows);
    ARRAY_FOREACH (row, rows.items, rows.count) {
        name_row(query->by, row, &name);
        struct match *match = table_insert(matched, name.data, name.length, sizeof(*match), NULL);
        match->change.row = *row;
        amount_add(&match->latest.self, row->self);
        amount_add(&match->latest.total, row->total);
    }
    if (store->wants.timeline && rows_by_has_totals(query->by))
        switches_count(store, query, add_switches, &(struct switching){matched, query->by, side});
    const char *wanted = query->filter.measure;
    const struct measure *measure = table_find(&profile->measures, wanted, strlen(wanted));
    changes->are_counts = measure->is_of_events && !measure->unit->is_duration;
    evidence_add(&changes->whole.evidence[side], (struct amount){measure->samples, measure->weight},
                 measure->weight);
    TABLE_FOREACH (struct match, match, matched) {
        evidence_add(&match->change.evidence[side], match->latest.total, measure->weight);
        match->self_sum[side] += (double)match->latest.self.weight;
        match->latest = (struct amounts){0};
    }
}

/* Shares and counts of samples stay, and with them the error of sampling. */
static void scale_side(struct change *change, enum side side, double scale)
{
    change->evidence[side].weight.sum *= scale;
    change->evidence[side].weight.sum_of_squares *= scale * scale;
}

static uint64_t mean_of(double sum, size_t n_runs)
{
    double mean = sum / (double)n_runs + 0.5;
    return mean < (double)INT64_MAX ? (uint64_t)mean : INT64_MAX;
}

void changes_compute(const struct runs sides[SIDE_COUNT], const struct rows_query *query,
                     struct changes *changes)
{
    CLEANUP(table_done) struct table matched = {0};
    *changes = (struct changes){0};
    for (int side = 0; side < SIDE_COUNT; side++) {
        size_t n_runs = changes->n_runs[side] = sides[side].count;
        ARRAY_FOREACH (store, sides[side].stores, n_runs)
            add_run(&matched, changes, *store, query, side);
        double scale = sides[side].scale > 0 ? sides[side].scale : 1;
        scale_side(&changes->whole, side, scale);
        changes->whole.total[side] = mean_of(changes->whole.evidence[side].weight.sum, n_runs);
        TABLE_FOREACH (struct match, match, &matched) {
            scale_side(&match->change, side, scale);
            match->change.self[side] = mean_of(scale * match->self_sum[side], n_runs);
            match->change.total[side] = mean_of(match->change.evidence[side].weight.sum, n_runs);
        }
    }
    changes->items = xcalloc(table_count(&matched), sizeof(struct change));
    TABLE_FOREACH (struct match, match, &matched)
        changes->items[changes->count++] = match->change;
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

size_t changes_sort(struct changes *changes, size_t limit)
{
    size_t count = changes->count;
    qsort(changes->items, changes->count, sizeof(struct change), compare_sizes);
    changes->count = MIN(changes->count, limit ?: SIZE_MAX);
    qsort(changes->items, changes->count, sizeof(struct change), compare_signed);
    return count - changes->count;
}

void changes_done(struct changes *changes)
{
    free(changes->items);
}
