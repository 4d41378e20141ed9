/* `kperfctl diff`: what got slower between two recordings, two sets of them, or two windows of one.
 */
#include "client/cli/terminal.h"
#include "client/commands/commands.h"
#include "client/views/diff/print.h"
#include "client/views/page/page.h"
#include "proto/base/text.h"

#include <dirent.h>
#include <fnmatch.h>

#define EXIT_REGRESSION 3
#define RUNS_MAX 100
#define RUN_PATTERN "*.kperf"
#define PERCENT_MAX 10000

struct side_inputs {
    char **paths;
    struct input *inputs;
    size_t count;
};

struct diff {
    struct side_inputs sides[SIDE_COUNT];
    struct runs runs[SIDE_COUNT];
    struct windows windows;
    struct namesakes namesakes;
    struct difference difference;
};

static void diff_done(struct diff *diff)
{
    changes_done(&diff->difference.changes);
    buffer_done(&diff->difference.warnings);
    for (int index = 0; index < SIDE_COUNT; index++) {
        struct side_inputs *side = &diff->sides[index];
        for (size_t i = 0; i < side->count; i++) {
            input_done(&side->inputs[i]);
            free(side->paths[i]);
        }
        free(side->inputs);
        free(side->paths);
        free(diff->runs[index].stores);
    }
    namesakes_done(&diff->namesakes);
}

static int is_run(const struct dirent *entry)
{
    return fnmatch(RUN_PATTERN, entry->d_name, FNM_PERIOD) == 0;
}

/* OPERAND is a recording, or a folder of them. */
static int list_runs(const char *operand, struct side_inputs *side, struct error *error)
{
    AUTO_FREE struct dirent **entries = NULL;
    int count = text_equal(operand, "-") ? -1 : scandir(operand, &entries, is_run, versionsort);
    side->count = count < 0 ? 1 : count;
    side->inputs = xcalloc(side->count, sizeof(*side->inputs));
    side->paths = xcalloc(side->count, sizeof(*side->paths));
    if (count < 0)
        side->paths[0] = xstrdup(operand);
    for (int i = 0; i < count; i++) {
        side->paths[i] = xasprintf("%s/%s", operand, entries[i]->d_name);
        free(entries[i]);
    }
    if (count == 0 || count > RUNS_MAX)
        return error_set(error, count == 0 ? ERROR_NOT_FOUND : ERROR_LIMIT_EXCEEDED,
                         "the folder %s has %d files named " RUN_PATTERN "; give it 1 to %d runs",
                         operand, count, RUNS_MAX);
    return 0;
}

static int read_run(struct diff *diff, enum side side, size_t index, const struct filter *filter,
                    const struct destination *page, struct error *error)
{
    struct input *input = &diff->sides[side].inputs[index];
    const char *path = diff->sides[side].paths[index];
    input->store.wants.timeline = page->path || diff->difference.has_gate;
    if ((page->path && sink_check_distinct(page, path, error) < 0) ||
        input_open(input, path, filter, terminal_say, error) < 0)
        return error_code(error);
    decoder_share_namesakes(reader_decoder(input->reader), &diff->namesakes, side);
    if (page->path)
        input_keep_all_frames(input);
    return input_read_all(input, error);
}

/* Says MESSAGES at once, and keeps them for JSON. SUBJECT may be null. */
static void warn(struct diff *diff, const char *subject, const struct buffer *messages)
{
    AUTO_BUFFER struct buffer named = {0};
    FOREACH_MESSAGE (message, messages)
        buffer_printf(&named, "%s%s%s%c", subject ?: "", subject ? ": " : "", message, '\0');
    filters_print_warnings(&named);
    buffer_append(&diff->difference.warnings, buffer_string(&named), named.length);
}

static const char *name_of(const struct diff *diff, const struct input *input)
{
    if (!diff->difference.windows)
        return input->path;
    return input == diff->windows.inputs[SIDE_BEFORE] ? "the window before" : "the window after";
}

/* INPUT has been read. */
static int add_run(struct diff *diff, enum side side, struct input *input, struct error *error)
{
    const char *name = name_of(diff, input);
    struct selection *selection = &input->selection;
    AUTO_BUFFER struct buffer messages = {0};
    selection_explain(selection, &messages);
    uint64_t missing = selection->window.to - selection->window.from - selection->covered;
    if (missing > 0 && !diff->difference.windows)
        buffer_printf(&messages, "its weights lack %s, and are compared as they are%c",
                      duration_format_long(missing).text, '\0');
    warn(diff, name, &messages);
    if (input->store.profile.buckets.count == 0)
        return error_set(error, ERROR_NOT_FOUND,
                         "%s has no samples%s, which is too little data to compare; `kperfctl "
                         "report` shows what it holds",
                         name, filter_chooses(&selection->filter) ? " that pass the filter" : "");
    struct runs *runs = &diff->runs[side];
    runs->stores = runs->stores ?: xcalloc(diff->sides[side].count, sizeof(struct store *));
    runs->stores[runs->count++] = input_sift(input);
    return 0;
}

static int read_recordings(struct diff *diff, const struct filter filters[SIDE_COUNT],
                           const struct destination *page, struct error *error)
{
    for (int side = 0; side < SIDE_COUNT; side++) {
        for (size_t i = 0; i < diff->sides[side].count; i++) {
            struct input *input = &diff->sides[side].inputs[i];
            if (read_run(diff, side, i, &filters[side], page, error) < 0 ||
                add_run(diff, side, input, error) < 0)
                return error_code(error);
        }
    }
    return 0;
}

/* The recording is read once, for the side after. */
static int read_windows(struct diff *diff, const struct filter filters[SIDE_COUNT],
                        const struct destination *page, struct error *error)
{
    struct input *before = diff->sides[SIDE_BEFORE].inputs;
    struct input *after = diff->sides[SIDE_AFTER].inputs;
    diff->windows = (struct windows){{before, after}};
    diff->difference.windows = &diff->windows;
    if (read_run(diff, SIDE_AFTER, 0, &filters[SIDE_AFTER], page, error) < 0 ||
        input_branch(before, after, &filters[SIDE_BEFORE], error) < 0 ||
        add_run(diff, SIDE_BEFORE, before, error) < 0 ||
        add_run(diff, SIDE_AFTER, after, error) < 0)
        return error_code(error);
    diff->runs[SIDE_BEFORE].scale = windows_scale(&diff->windows);
    AUTO_BUFFER struct buffer messages = {0};
    windows_explain(&diff->windows, &messages);
    warn(diff, NULL, &messages);
    return 0;
}

static int choose_measure(struct diff *diff, struct error *error)
{
    const struct input *model = diff->sides[SIDE_AFTER].inputs;
    const struct input *waiting[SIDE_COUNT] = {0};
    diff->difference.measure = input_one_measure(model);
    const char *name = diff->difference.measure->name;
    for (int side = 0; side < SIDE_COUNT; side++) {
        ARRAY_FOREACH (input, diff->sides[side].inputs, diff->sides[side].count) {
            const struct profile *profile = &input->store.profile;
            const struct measure *own = table_find(&profile->measures, name, strlen(name));
            if (!own || own->samples == 0)
                return error_set(error, ERROR_INVALID_CONFIG,
                                 "%s weighs %s and %s weighs %s; record both in the same way",
                                 name_of(diff, input), profile_main_measure(profile)->name,
                                 name_of(diff, model), name);
            waiting[side] = own->off_cpu > 0 ? input : waiting[side];
        }
    }
    if (!waiting[SIDE_BEFORE] != !waiting[SIDE_AFTER])
        terminal_say("note: only %s has samples of waiting threads; --on-cpu leaves them out",
                     name_of(diff, waiting[SIDE_BEFORE] ?: waiting[SIDE_AFTER]));
    return 0;
}

/* LIMIT is the gate's. */
static int print(struct diff *diff, const struct table_style *style, const struct filter *filter,
                 double limit, struct error *error)
{
    struct difference *difference = &diff->difference;
    const struct rows_query query = {difference->by, .across_modules = true,
                                     .credits_program = filter_credits_program(filter),
                                     .filter.measure = difference->measure->name};
    changes_compute(diff->runs, &query, &difference->changes);
    ARRAY_FOREACH (side, diff->sides, SIDE_COUNT)
        ARRAY_FOREACH (input, side->inputs, side->count)
            if (reader_check(input->reader, error) < 0)
                return error_code(error);
    if (difference->has_gate)
        difference->gate = gate_judge(&difference->changes, limit);
    difference->n_omitted = changes_sort(&difference->changes, style->limit);
    if (style->json)
        difference_print_json(difference);
    else
        difference_print(style, difference);
    fflush(stdout);
    ARRAY_FOREACH (side, diff->sides, difference->windows ? 1 : SIDE_COUNT) {
        ARRAY_FOREACH (input, side->inputs, side->count) {
            AUTO_BUFFER struct buffer quality = {0};
            quality_describe(reader_quality(input->reader), &quality);
            terminal_say("%s: %s", input->path, buffer_string(&quality));
        }
    }
    struct table_style verdict = *style;
    verdict.out = style->json ? stderr : stdout;
    if (difference->has_gate)
        difference_print_verdict(&verdict, difference);
    return difference->gate.verdict == GATE_REGRESSION ? EXIT_REGRESSION : EXIT_SUCCESS;
}

static int read_limit(const struct arguments *arguments, double *limit, struct error *error)
{
    const char *text = arguments_value(arguments, "fail-over");
    if (!text)
        return 0;
    char *end = NULL;
    double percent = strtod(text, &end);
    if (strspn(text, "0123456789.") != (size_t)(end - text) || end == text ||
        (*end && !text_equal(end, "%")) || percent > PERCENT_MAX)
        return usage_error(error,
                           "--fail-over: \"%s\" is no percentage from 0 to %d; write it as 10%%",
                           text, PERCENT_MAX);
    *limit = percent / 100;
    return 0;
}

/* With one operand, the filter before gets a window of its own. */
static int read_filters(const struct arguments *arguments, bool is_json,
                        struct filter filters[SIDE_COUNT], struct error *error)
{
    bool has_base = arguments_has(arguments, "base-from") || arguments_has(arguments, "base-to");
    bool has_window = arguments_has(arguments, "from") || arguments_has(arguments, "to");
    if (filter_from_arguments(arguments, is_json, true, &filters[SIDE_AFTER], error) < 0)
        return USAGE_ERROR;
    filters[SIDE_BEFORE] = filters[SIDE_AFTER];
    if (arguments->n_operands == SIDE_COUNT && has_base)
        return usage_error(error, "--base-from and --base-to choose a second window of one "
                                  "recording; give only one FILE");
    if (arguments->n_operands == SIDE_COUNT)
        return 0;
    if (!has_base || !has_window)
        return usage_error(error, "diff needs more: BEFORE AFTER, or two windows of one FILE, "
                                  "as in --base-from -10m --base-to -5m --from -5m");
    if (filter_read_window(arguments, "--base-from", "--base-to", &filters[SIDE_BEFORE], error) < 0)
        return USAGE_ERROR;
    /* Their lengths matter, so even plain durations are held against the recording's range. */
    filters[SIDE_BEFORE].needs_coverage = filters[SIDE_AFTER].needs_coverage = true;
    return 0;
}

static int list_sides(const struct arguments *arguments, struct diff *diff, struct error *error)
{
    bool has_windows = arguments->n_operands < SIDE_COUNT;
    if (!has_windows && text_equal(arguments->operands[0], "-") &&
        text_equal(arguments->operands[1], "-"))
        return usage_error(error, "only one of the recordings can be standard input");
    for (int side = 0; side < SIDE_COUNT; side++) {
        const char *operand = arguments->operands[has_windows ? 0 : side] ?: DEFAULT_RECORDING;
        if (list_runs(operand, &diff->sides[side], error) < 0)
            return error_code(error);
        if (diff->sides[side].count > 1 && has_windows)
            return usage_error(error, "two windows are of one recording; name one of the folder");
        if (diff->sides[side].count > 1 && arguments_has(arguments, "flame"))
            return usage_error(error, "--flame draws two recordings; name one of each folder");
    }
    return 0;
}

static int run(const struct arguments *arguments, struct error *error)
{
    struct table_style style;
    struct filter filters[SIDE_COUNT];
    int by = ROWS_BY_FUNCTION;
    double limit = -1;
    const char *flame = arguments_value(arguments, "flame");
    if (table_style_from_arguments(arguments, &style, error) < 0 ||
        arguments_choice(arguments, "by", rows_by_names, ROWS_BY_COUNT, &by, error) < 0 ||
        read_limit(arguments, &limit, error) < 0 ||
        read_filters(arguments, style.json, filters, error) < 0)
        return USAGE_ERROR;
    if (flame && destination_names_stdout(flame))
        return usage_error(error, "the table goes to standard output; give --flame a file");

    AUTO_DESTINATION struct destination page = {0};
    CLEANUP(diff_done)
    struct diff diff = {.namesakes = {.spans_modules = true, .spans_edits = true},
                        .difference = {by, .has_gate = limit >= 0}};
    int result = list_sides(arguments, &diff, error);
    if (result < 0)
        return result;
    bool has_windows = arguments->n_operands < SIDE_COUNT;
    if ((flame && destination_open(&page, flame, error) < 0) ||
        (has_windows ? read_windows : read_recordings)(&diff, filters, &page, error) < 0 ||
        choose_measure(&diff, error) < 0)
        return error_code(error);
    const struct page_content content = {.input = diff.sides[SIDE_AFTER].inputs,
                                         .before = diff.sides[SIDE_BEFORE].inputs,
                                         .scale = diff.runs[SIDE_BEFORE].scale,
                                         .warnings = &diff.difference.warnings};
    if (flame && page_write_difference(&content, &page, error) < 0)
        return error_code(error);
    return print(&diff, &style, &filters[SIDE_AFTER], limit, error);
}

const struct command diff_command = {
    .name = "diff",
    .synopsis =
        "[OPTION...] BEFORE AFTER | --base-from TIME --base-to TIME --from TIME --to TIME [FILE]",
    .summary = "Show what got slower between two recordings, or two windows of one",
    .details =
        "BEFORE and AFTER are each a recording, or a folder of repeated runs named *.kperf.\n"
        "Weights are compared as they are, so record the same work, or for the same time.\n"
        "Two windows of one recording are compared as rates, if their lengths differ.\n",
    .examples =
        "kperfctl diff old.kperf new.kperf\n"
        "kperfctl diff --fail-over 10% main-runs/ branch-runs/\n"
        "kperfctl diff --base-from 02:00 --base-to 03:00 --from 03:00 --to 03:10 web.kperf\n"
        "kperfctl diff --by module --flame change.html old.kperf new.kperf\n",
    .options = {(const struct option_spec[]){
                    {"fail-over", 0, "PERCENT",
                     "exit with 3 if the whole or a main row is that much slower"},
                    {"by", 0, "KEY",
                     "function (the default), line, module, thread, process or queue"},
                    LIMIT_OPTION,
                    JSON_OPTION,
                    {"flame", 0, "FILE", "also write a flame graph, coloured by change"},
                    {"base-from", 0, "TIME", "with one FILE, where the window before starts"},
                    {"base-to", 0, "TIME", "where it ends; --from and --to give the one after"},
                    {0}},
                sample_options, stack_options, interval_options, window_options},
    .operands_max = 2,
    .run = run,
};
