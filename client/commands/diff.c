/* `kperfctl diff`: what got slower between two recordings, or two sets of them. */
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
    struct namesakes namesakes;
    struct difference difference;
};

static void diff_done(struct diff *diff)
{
    changes_done(&diff->difference.changes);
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

static int read_side(struct diff *diff, enum side index, const struct filter *filter,
                     const struct destination *page, struct error *error)
{
    struct side_inputs *side = &diff->sides[index];
    struct runs *runs = &diff->runs[index];
    runs->stores = xcalloc(side->count, sizeof(struct store *));
    for (size_t i = 0; i < side->count; i++) {
        struct input *input = &side->inputs[i];
        input->store.wants.timeline = page->path || diff->difference.has_gate;
        if ((page->path && sink_check_distinct(page, side->paths[i], error) < 0) ||
            input_open(input, side->paths[i], filter, terminal_say, error) < 0)
            return error_code(error);
        decoder_share_namesakes(reader_decoder(input->reader), &diff->namesakes, index);
        if (page->path)
            input_keep_all_frames(input);
        if (input_read_all(input, error) < 0)
            return error_code(error);
        filters_explain(&input->selection);
        if (input->store.profile.buckets.count == 0)
            return error_set(error, ERROR_NOT_FOUND,
                             "%s has no samples%s, which is too little data to compare; `kperfctl "
                             "report` shows what it holds",
                             input->path, filter_chooses(filter) ? " that pass the filter" : "");
        runs->stores[runs->count++] = input_sift(input);
    }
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
                                 input->path, profile_main_measure(profile)->name, model->path,
                                 name);
            waiting[side] = own->off_cpu > 0 ? input : waiting[side];
        }
    }
    if (!waiting[SIDE_BEFORE] != !waiting[SIDE_AFTER])
        terminal_say("note: only %s has samples of waiting threads; --on-cpu leaves them out",
                     (waiting[SIDE_BEFORE] ?: waiting[SIDE_AFTER])->path);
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
    ARRAY_FOREACH (side, diff->sides, SIDE_COUNT) {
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

static int run(const struct arguments *arguments, struct error *error)
{
    struct table_style style;
    struct filter filter;
    int by = ROWS_BY_FUNCTION;
    double limit = -1;
    const char *flame = arguments_value(arguments, "flame");
    if (table_style_from_arguments(arguments, &style, error) < 0 ||
        arguments_choice(arguments, "by", rows_by_names, ROWS_BY_COUNT, &by, error) < 0 ||
        read_limit(arguments, &limit, error) < 0 ||
        filter_from_arguments(arguments, style.json, true, &filter, error) < 0)
        return USAGE_ERROR;
    if (text_equal(arguments->operands[0], "-") && text_equal(arguments->operands[1], "-"))
        return usage_error(error, "only one of the recordings can be standard input");
    if (flame && destination_names_stdout(flame))
        return usage_error(error, "the table goes to standard output; give --flame a file");

    AUTO_DESTINATION struct destination page = {0};
    CLEANUP(diff_done)
    struct diff diff = {.namesakes = {.spans_modules = true, .spans_edits = true},
                        .difference = {by, .has_gate = limit >= 0}};
    struct side_inputs *sides = diff.sides;
    for (int side = 0; side < SIDE_COUNT; side++) {
        if (list_runs(arguments->operands[side], &sides[side], error) < 0)
            return error_code(error);
        if (flame && sides[side].count > 1)
            return usage_error(error, "--flame draws two recordings; name one of each folder");
    }
    if ((flame && destination_open(&page, flame, error) < 0) ||
        read_side(&diff, SIDE_BEFORE, &filter, &page, error) < 0 ||
        read_side(&diff, SIDE_AFTER, &filter, &page, error) < 0 ||
        choose_measure(&diff, error) < 0 ||
        (flame && page_write_difference(sides[SIDE_BEFORE].inputs, sides[SIDE_AFTER].inputs, &page,
                                        error) < 0))
        return error_code(error);
    return print(&diff, &style, &filter, limit, error);
}

const struct command diff_command = {
    .name = "diff",
    .synopsis = "[--fail-over PERCENT] [--by KEY] [--json] [--flame FILE] [FILTER...] BEFORE AFTER",
    .summary = "Show what got slower between two recordings",
    .details =
        "BEFORE and AFTER are each a recording, or a folder of repeated runs named *.kperf.\n"
        "Weights are compared as they are, so record the same work, or for the same time.\n",
    .examples = "kperfctl diff old.kperf new.kperf\n"
                "kperfctl diff --fail-over 10% main-runs/ branch-runs/\n"
                "kperfctl diff --by module --flame change.html old.kperf new.kperf\n",
    .options = {(const struct option_spec[]){
                    {"fail-over", 0, "PERCENT",
                     "exit with 3 if the whole or a main row is that much slower"},
                    {"by", 0, "KEY",
                     "function (the default), line, module, thread, process or queue"},
                    LIMIT_OPTION,
                    JSON_OPTION,
                    {"flame", 0, "FILE", "also write a flame graph, coloured by change"},
                    {0}},
                sample_options, stack_options, time_options},
    .operands_min = 2,
    .operands_max = 2,
    .run = run,
};
