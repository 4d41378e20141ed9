#include "proto/query/answer/answer.h"

#include "proto/base/json/write.h"
#include "proto/query/answer/function.h"
#include "proto/query/answer/source_file.h"

#define invalid(error, ...) error_set(error, ERROR_INVALID_CONFIG, __VA_ARGS__)

const char *const view_names[VIEW_COUNT] = {
    [VIEW_FLAT] = "flat",
    [VIEW_TREE] = "tree",
    [VIEW_CALLERS] = "callers",
    [VIEW_CALLEES] = "callees",
};

const char *const sorting_names[SORT_COUNT] = {[SORT_SELF] = "self", [SORT_TOTAL] = "total"};

static bool is_about_function(const struct question *question)
{
    return question->view == VIEW_CALLERS || question->view == VIEW_CALLEES;
}

int question_check(const struct question *question, const struct filter *filter,
                   struct error *error)
{
    const char *by = rows_by_names[question->by];
    bool is_of_samples = question->by < ROWS_BY_COUNT;
    if (question->view == VIEW_TREE && !rows_by_has_totals(question->by))
        return invalid(error, "a tree is by function, line or module, not by %s", by);
    if (is_about_function(question) && question->by > ROWS_BY_LINE)
        return invalid(error, "%s are by function or line, not by %s", view_names[question->view],
                       by);
    if (is_about_function(question) != (question->function != NULL))
        return invalid(error,
                       "give a function for the views callers and callees, and for no other");
    if (question->file && (question->view != VIEW_FLAT || question->by > ROWS_BY_LINE))
        return invalid(error, "a file chooses among the rows of a flat table by function or line; "
                              "ask for that, or use focus");
    if (question->is_inverted && question->view != VIEW_TREE)
        return invalid(error, "only a tree can be inverted; ask for the tree too");
    if (question->sorting == SORT_SELF && (question->view == VIEW_TREE || !is_of_samples))
        return invalid(error, "a tree, events and stalls are sorted by total; remove the sort");
    if (!is_of_samples && filter_needs_samples(filter))
        return invalid(error,
                       "only samples have a queue, a measure and a state, so the rows by %s "
                       "cannot be filtered by those",
                       by);
    if (question->by == ROWS_BY_EVENT && filter_needs_stacks(filter))
        return invalid(error, "an event has no stack to focus on or ignore; `record --on EVENT "
                              "--weight dur` takes one");
    return 0;
}

struct store_wants question_wants(const struct question *question)
{
    return (struct store_wants){.events = question->by == ROWS_BY_EVENT,
                                .stalls = question->by == ROWS_BY_STALL,
                                .no_samples = question->by >= ROWS_BY_COUNT};
}

static void summarise_stalls(const struct store *store, struct wait_summary *summary)
{
    summary->keepsakes.allowance = store->profile.allowance;
    summary->threshold = store->stall_threshold;
    ARRAY_FOREACH (stall, store->stalls, store->n_stalls)
        wait_summary_add(summary, stall);
    wait_summary_finish(summary);
}

static int weigh_samples(struct answer *answer, const struct filter *filter, struct error *error)
{
    const struct question *question = &answer->question;
    const struct profile *profile = &answer->store->profile;
    struct rows_query query = {.by = question->by,
                               .credits_program = filter_credits_program(filter),
                               .sorts_by_total = question->sorting == SORT_DEFAULT
                                                     ? is_about_function(question)
                                                     : question->sorting == SORT_TOTAL,
                               .lists_callees = question->view == VIEW_CALLEES};
    if (question->view == VIEW_TREE) {
        outline_compute(profile, &query, question->is_inverted, question->limit, &answer->outline);
        return 0;
    }
    if (question->function) {
        if (function_look_up(profile, question->function, filter, &answer->function, error) < 0)
            return error_code(error);
        query.function = frame_label(answer->function.items->frame);
    }
    CLEANUP(table_done) struct table homes = {0};
    if (question->file) {
        if (source_file_look_up(profile, question->file, &homes, &answer->warnings, error) < 0)
            return error_code(error);
        query.homes = &homes;
    }
    rows_compute(profile, &query, &answer->rows);
    return 0;
}

int answer_compute(struct answer *answer, const struct question *question,
                   const struct store *store, const struct filter *filter, struct error *error)
{
    answer->question = *question;
    answer->store = store;
    if (question->by == ROWS_BY_EVENT)
        timings_compute(store->events.items, store->events.count, &answer->timings);
    else if (question->by == ROWS_BY_STALL)
        summarise_stalls(store, &answer->waits);
    else
        return weigh_samples(answer, filter, error);
    return 0;
}

void answer_done(struct answer *answer)
{
    rows_done(&answer->rows);
    rows_done(&answer->function);
    outline_done(&answer->outline);
    timings_done(&answer->timings);
    wait_summary_done(&answer->waits);
    buffer_done(&answer->warnings);
}

static void put_function(struct buffer *out, const struct rows *function)
{
    json_put_string(out, "function", frame_label(function->items->frame));
    json_open(out, "function_rows", '[');
    ARRAY_FOREACH (row, function->items, function->count)
        rows_put_row(out, ROWS_BY_FUNCTION, row);
    json_close(out, ']');
}

static void put_warnings(struct buffer *out, const struct buffer *warnings)
{
    FOREACH_MESSAGE (warning, warnings)
        json_put_string(out, NULL, warning);
}

void answer_put(struct buffer *out, const struct answer *answer, const struct buffer *warnings)
{
    const struct question *question = &answer->question;
    const struct profile *profile = &answer->store->profile;
    if (question->view != VIEW_FLAT)
        json_put_string(out, "view", view_names[question->view]);
    if (question->function)
        put_function(out, &answer->function);
    if (question->by == ROWS_BY_EVENT) {
        timings_put(out, &answer->timings, question->limit);
    } else if (question->by == ROWS_BY_STALL) {
        wait_summary_put(out, &answer->waits, question->limit);
    } else if (question->view == VIEW_TREE) {
        json_put_string(out, "by", rows_by_names[question->by]);
        outline_put(out, &answer->outline, profile->allowance);
        rows_put_totals(out, profile);
    } else {
        rows_put(out, profile, &answer->rows, question->limit);
    }
    if (warnings->length + answer->warnings.length == 0)
        return;
    json_open(out, "warnings", '[');
    put_warnings(out, warnings);
    put_warnings(out, &answer->warnings);
    json_close(out, ']');
}
