#include "proto/query/answer/spots.h"

#include "proto/base/text.h"

struct spot_key {
    const void *home; /* the interned name of its file or module */
    uint64_t number;
};

static const char *home_of(const struct stream_frame *frame, bool by_address)
{
    return (by_address ? frame->module->path ?: frame->module->name : frame->file) ?: "";
}

static uint64_t number_of(const struct stream_frame *frame, bool by_address)
{
    return by_address ? frame->address : frame->line;
}

static int compare_spots(const void *left_pointer, const void *right_pointer, void *user)
{
    const struct stream_frame *left = ((const struct row *)left_pointer)->frame;
    const struct stream_frame *right = ((const struct row *)right_pointer)->frame;
    bool by_address = *(const bool *)user;
    return strcmp(home_of(left, by_address), home_of(right, by_address))
               ?: compare_numbers(number_of(left, by_address), number_of(right, by_address));
}

void spots_find(const struct profile *profile, const struct row *function, bool by_address,
                bool credits_program, struct rows *spots)
{
    AUTO_ROWS struct rows rows = {0};
    rows_compute(profile,
                 &(struct rows_query){ROWS_BY_LINE, .across_modules = !by_address,
                                      .by_address = by_address, .credits_program = credits_program,
                                      .filter.measure = function->measure->name},
                 &rows);
    CLEANUP(table_done) struct table homes = {0};
    CLEANUP(table_done) struct table found = {0};
    ARRAY_FOREACH (row, rows.items, rows.count) {
        bool is_own = text_equal(frame_label(row->frame), frame_label(function->frame));
        if (!is_own && !by_address)
            continue;
        const char *home = home_of(row->frame, by_address);
        struct spot_key key = {table_intern(&homes, home, strlen(home)),
                               number_of(row->frame, by_address)};
        struct row *spot = TABLE_INSERT(&found, key, struct row, NULL);
        amount_add(&spot->self, row->self);
        /* A function that is inlined into itself is at one address twice. */
        if (is_own && row->total.samples > spot->total.samples)
            *spot = (struct row){row->frame, .measure = row->measure, .self = spot->self,
                                 .total = row->total};
    }
    TABLE_FOREACH (struct row, spot, &found)
        if (spot->frame)
            *ARRAY_PUSH(spots->items, spots->count, spots->capacity) = *spot;
    if (spots->count > 0)
        qsort_r(spots->items, spots->count, sizeof(*spots->items), compare_spots, &by_address);
}
