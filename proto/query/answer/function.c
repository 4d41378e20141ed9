#include "proto/query/answer/function.h"

#include "proto/base/text.h"
#include "proto/query/label.h"

#define CHOICES_SHOWN_MAX 6
#define CHOICE_BYTES_MAX 250

static int refuse_ambiguous(const char *wanted, const struct table *labels, struct error *error)
{
    AUTO_BUFFER struct buffer choices = {0};
    size_t count = 0;
    TABLE_FOREACH (void, label, labels)
        if (count++ < CHOICES_SHOWN_MAX)
            buffer_printf(&choices, "%s\"%.*s\"", count > 1 ? ", " : "", CHOICE_BYTES_MAX,
                          (const char *)table_key(label));
    return error_set(error, ERROR_INVALID_CONFIG,
                     "%zu functions are called \"%.200s\"; name one: %s%s", count, wanted,
                     buffer_string(&choices), count > CHOICES_SHOWN_MAX ? ", ..." : "");
}

static int refuse_unknown(const char *wanted, const struct rows *rows, struct error *error)
{
    struct nearest nearest = {.wanted = wanted};
    ARRAY_FOREACH (row, rows->items, rows->count)
        label_offer(&nearest, frame_label(row->frame));
    return error_set(error, ERROR_NOT_FOUND, "no sample has a function \"%.300s\"; %s", wanted,
                     nearest_describe(&nearest));
}

static int find_label(const char *wanted, const struct rows *rows, const char **label,
                      struct error *error)
{
    CLEANUP(table_done) struct table labels = {0};
    ARRAY_FOREACH (row, rows->items, rows->count) {
        const char *own = frame_label(row->frame);
        if (text_equal(wanted, own)) {
            *label = own;
            return 0;
        }
        if (label_abbreviates(wanted, own) || label_abbreviates(wanted, row->frame->function)) {
            table_intern(&labels, own, strlen(own));
            *label = own;
        }
    }
    if (table_count(&labels) > 1)
        return refuse_ambiguous(wanted, &labels, error);
    return table_count(&labels) == 1 ? 0 : refuse_unknown(wanted, rows, error);
}

int function_look_up(const struct profile *profile, const char *wanted, bool credits_program,
                     struct rows *found, struct error *error)
{
    AUTO_ROWS struct rows rows = {0};
    const char *label = NULL;
    rows_compute(profile,
                 &(struct rows_query){ROWS_BY_FUNCTION, .across_modules = true,
                                      .credits_program = credits_program, .sorts_by_total = true},
                 &rows);
    if (allowance_check(profile->allowance, error) < 0 ||
        find_label(wanted, &rows, &label, error) < 0)
        return error_code(error);
    ARRAY_FOREACH (row, rows.items, rows.count)
        if (text_equal(frame_label(row->frame), label))
            *ARRAY_PUSH(found->items, found->count, found->capacity) = *row;
    return 0;
}
