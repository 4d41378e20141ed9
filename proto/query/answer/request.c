#include "proto/query/answer/request.h"

/* A pid, a tid or a serial may be a number. */
static int get_name(json_object *tree, const char *key, const char **value, struct error *error)
{
    json_object *member = json_object_object_get(tree, key);
    if (!json_object_is_type(member, json_type_int))
        return tree_get_string(tree, key, value, error);
    *value = json_object_get_string(member);
    return 1;
}

/* A number is nanoseconds from the start. */
static int get_moment(json_object *tree, const char *key, struct moment *moment,
                      struct error *error)
{
    const char *text = NULL;
    if (get_name(tree, key, &text, error) < 0)
        return error_code(error);
    if (json_object_is_type(json_object_object_get(tree, key), json_type_int)) {
        *moment = (struct moment){MOMENT_FROM_START, .name = key, .text = text};
        return tree_get_duration(tree, key, &moment->duration, error);
    }
    if (moment_parse(key, text, moment, error) < 0)
        return error_code(error);
    if (moment_is_local(moment))
        return error_set(
            error, ERROR_INVALID_CONFIG,
            "%s: the daemon does not know your time zone; write \"%.100s\" with a date "
            "and a zone, as in 2026-12-30T03:00:00+01:00",
            key, text);
    return 0;
}

static int parse_window(json_object *tree, struct filter *filter, struct error *error)
{
    struct moment start;
    struct moment end;
    if (get_moment(tree, "from", &start, error) < 0 || get_moment(tree, "to", &end, error) < 0)
        return error_code(error);
    return filter_set_window(filter, start, end, error);
}

static int parse_filter(json_object *tree, struct filter *filter, struct error *error)
{
    int shown = FRAMES_ALL;
    bool on_cpu = false;
    bool off_cpu = false;
    if (tree_check_keys(tree,
                        TREE_KEYS("pid", "process", "thread", "queue", "measure", "focus", "ignore",
                                  "during", "from", "to", "on_cpu", "off_cpu", "frames",
                                  "no_inline", "file"),
                        error) < 0 ||
        get_name(tree, "pid", &filter->pid, error) < 0 ||
        tree_get_string(tree, "process", &filter->process, error) < 0 ||
        get_name(tree, "thread", &filter->thread, error) < 0 ||
        get_name(tree, "queue", &filter->queue, error) < 0 ||
        tree_get_string(tree, "measure", &filter->measure, error) < 0 ||
        tree_get_string(tree, "focus", &filter->focus, error) < 0 ||
        tree_get_string(tree, "ignore", &filter->ignore, error) < 0 ||
        tree_get_string(tree, "during", &filter->during, error) < 0 ||
        parse_window(tree, filter, error) < 0 ||
        tree_get_bool(tree, "on_cpu", &on_cpu, error) < 0 ||
        tree_get_bool(tree, "off_cpu", &off_cpu, error) < 0 ||
        tree_get_choice(tree, "frames", frames_shown_names, FRAMES_COUNT, &shown, error) < 0 ||
        tree_get_bool(tree, "no_inline", &filter->frames.hides_inlined, error) < 0)
        return error_code(error);
    if (on_cpu && off_cpu)
        return error_set(error, ERROR_INVALID_CONFIG,
                         "give on_cpu or off_cpu, or neither for both");
    filter->state = on_cpu ? FILTER_ON_CPU : off_cpu ? FILTER_OFF_CPU : FILTER_ANY_STATE;
    filter->frames.shown = shown;
    return 0;
}

int request_parse(json_object *parameters, struct question *question, struct filter *filter,
                  struct error *error)
{
    int by = ROWS_BY_FUNCTION;
    int view = VIEW_FLAT;
    int sorting = SORT_DEFAULT;
    uint64_t limit = REQUEST_ROWS_DEFAULT;
    json_object *chosen = NULL;
    *question = (struct question){0};
    *filter = (struct filter){0};
    if (tree_get_choice(parameters, "by", rows_by_names, ROWS_BY_ANY_COUNT, &by, error) < 0 ||
        tree_get_choice(parameters, "view", view_names, VIEW_COUNT, &view, error) < 0 ||
        tree_get_choice(parameters, "sort", sorting_names, SORT_COUNT, &sorting, error) < 0 ||
        tree_get_bool(parameters, "inverted", &question->is_inverted, error) < 0 ||
        tree_get_string(parameters, "function", &question->function, error) < 0 ||
        tree_get_u64(parameters, "limit", 1, REQUEST_ROWS_MAX, &limit, error) < 0 ||
        tree_get(parameters, "filter", json_type_object, &chosen, error) < 0)
        return error_code(error);
    if (chosen && (parse_filter(chosen, filter, error) < 0 ||
                   tree_get_string(chosen, "file", &question->file, error) < 0))
        return error_prefix(error, "filter");
    question->by = by;
    question->view = view;
    question->sorting = sorting;
    question->limit = limit;
    return question_check(question, filter, error);
}
