#include "proto/query/answer/function.h"

#include "proto/base/text.h"
#include "proto/query/label.h"

#include <sys/param.h>

#define CHOICES_SHOWN_MAX 6
#define CHOICE_BYTES_MAX 120
#define RANK_MARK '#'

/* LABELS are in the order of their totals. */
static int refuse_ambiguous(const char *wanted, const struct table *labels, struct error *error)
{
    AUTO_BUFFER struct buffer choices = {0};
    size_t count = 0;
    TABLE_FOREACH (void, entry, labels) {
        const char *label = table_key(entry);
        if (count++ < CHOICES_SHOWN_MAX)
            buffer_printf(&choices, "%s\"%.*s%s\"", count > 1 ? ", " : "", CHOICE_BYTES_MAX, label,
                          strlen(label) > CHOICE_BYTES_MAX ? LABEL_ELLIPSIS : "");
    }
    return error_set(error, ERROR_INVALID_CONFIG,
                     "%zu functions are called \"%.200s\"; name one, or add %c1 for the heaviest, "
                     "up to %c%zu: %s%s",
                     count, wanted, RANK_MARK, RANK_MARK, count, buffer_string(&choices),
                     count > CHOICES_SHOWN_MAX ? ", ..." : "");
}

static int refuse_unknown(const char *wanted, const struct rows *rows, const struct filter *filter,
                          struct error *error)
{
    struct nearest nearest = {.wanted = wanted};
    ARRAY_FOREACH (row, rows->items, rows->count)
        label_offer(&nearest, frame_label(row->frame));
    return error_set(error, ERROR_NOT_FOUND, "no sample %shas a function \"%.300s\"%s; %s",
                     filter_chooses(filter) ? "that passes the filter " : "", wanted,
                     filter->frames.hides_inlined ? " that is not inlined" : "",
                     nearest_describe(&nearest));
}

/* Cuts a final "#2" from NAME, and returns that number; or 0. */
static uint64_t cut_rank(char *name)
{
    uint64_t rank = 0;
    char *mark = strrchr(name, RANK_MARK);
    if (mark && text_parse_uint(mark + 1, UINT32_MAX, &rank) == 0)
        *mark = '\0';
    return rank;
}

static int find_label(const char *wanted, const struct rows *rows, const struct filter *filter,
                      const char **label, struct error *error)
{
    CLEANUP(table_done) struct table labels = {0};
    AUTO_FREE char *name = xstrdup(wanted);
    uint64_t rank = cut_rank(name);
    ARRAY_FOREACH (row, rows->items, rows->count) {
        const char *own = frame_label(row->frame);
        if (text_equal(wanted, own)) {
            *label = own;
            return 0;
        }
        if (!label_abbreviates(name, own) && !label_abbreviates(name, row->frame->function))
            continue;
        size_t n_known = table_count(&labels);
        table_intern(&labels, own, strlen(own));
        if (table_count(&labels) > n_known && table_count(&labels) == MAX(rank, 1))
            *label = own;
    }
    if (table_count(&labels) == 0)
        return refuse_unknown(wanted, rows, filter, error);
    return *label && (rank > 0 || table_count(&labels) == 1)
               ? 0
               : refuse_ambiguous(name, &labels, error);
}

int function_look_up(const struct profile *profile, const char *wanted, const struct filter *filter,
                     struct rows *found, struct error *error)
{
    AUTO_ROWS struct rows rows = {0};
    const char *label = NULL;
    rows_compute(profile,
                 &(struct rows_query){ROWS_BY_FUNCTION, .across_modules = true,
                                      .credits_program = filter_credits_program(filter),
                                      .sorts_by_total = true},
                 &rows);
    if (allowance_check(profile->allowance, error) < 0 ||
        find_label(wanted, &rows, filter, &label, error) < 0)
        return error_code(error);
    ARRAY_FOREACH (row, rows.items, rows.count)
        if (text_equal(frame_label(row->frame), label))
            *ARRAY_PUSH(found->items, found->count, found->capacity) = *row;
    return 0;
}
