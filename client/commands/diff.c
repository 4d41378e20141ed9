/* `kperfctl diff`: what got slower between two recordings. */
#include "client/cli/terminal.h"
#include "client/commands/commands.h"
#include "client/views/columns.h"
#include "client/views/page.h"
#include "proto/base/json/write.h"
#include "proto/base/text.h"
#include "proto/query/changes.h"

#include <sys/param.h>

#define RED "\033[31m"
#define BLUE "\033[34m"
#define PLAIN "\033[0m"

struct comparison {
    struct input inputs[SIDE_COUNT];
    struct namesakes namesakes;
    const struct measure *measure;
    uint64_t weights[SIDE_COUNT];
    struct changes changes;
};

static void comparison_done(struct comparison *comparison)
{
    changes_done(&comparison->changes);
    ARRAY_FOREACH (input, comparison->inputs, SIDE_COUNT)
        input_done(input);
    namesakes_done(&comparison->namesakes);
}

static int choose_measure(struct comparison *comparison, struct error *error)
{
    bool has_waits[SIDE_COUNT] = {0};
    comparison->measure = input_one_measure(&comparison->inputs[SIDE_AFTER]);
    for (int side = SIDE_COUNT - 1; side >= 0; side--) {
        const struct input *input = &comparison->inputs[side];
        if (input->profile.buckets.count == 0)
            return error_set(error, ERROR_NOT_FOUND,
                             "%s has no samples to compare (with these filters); `kperfctl "
                             "report` shows what it holds",
                             input->path);
        const char *name = comparison->measure->name;
        const struct measure *own = table_find(&input->profile.measures, name, strlen(name));
        if (!own || own->samples == 0)
            return error_set(error, ERROR_INVALID_CONFIG,
                             "%s weighs %s and %s weighs %s; record both in the same way",
                             input->path, profile_main_measure(&input->profile)->name,
                             comparison->inputs[SIDE_AFTER].path, name);
        comparison->weights[side] = own->weight;
        has_waits[side] = own->off_cpu > 0;
    }
    if (has_waits[SIDE_BEFORE] != has_waits[SIDE_AFTER])
        terminal_say("note: only %s has samples of waiting threads; --on-cpu leaves them out",
                     comparison->inputs[has_waits[SIDE_AFTER] ? SIDE_AFTER : SIDE_BEFORE].path);
    return 0;
}

static void print_change(const struct measure *measure, const uint64_t weights[SIDE_COUNT],
                         int width)
{
    uint64_t before = weights[SIDE_BEFORE];
    uint64_t after = weights[SIDE_AFTER];
    const char *sign = after > before ? "+" : "-";
    AUTO_FREE char *text =
        xasprintf("%s%s", after == before ? "" : sign,
                  columns_weight(measure, MAX(before, after) - MIN(before, after)).text);
    if (after != before && terminal_has_colour(stdout))
        printf("%s%*s" PLAIN, after > before ? RED : BLUE, width, text);
    else
        printf("%*s", width, text);
}

static void print_weights(const struct measure *measure, const uint64_t weights[SIDE_COUNT])
{
    print_change(measure, weights, 12);
    for (int side = 0; side < SIDE_COUNT; side++)
        printf(" %9s", columns_weight(measure, weights[side]).text);
}

static void print_title(const struct comparison *comparison)
{
    const struct measure *measure = comparison->measure;
    const uint64_t *weights = comparison->weights;
    AUTO_BUFFER struct buffer name = {0};
    text_append_printable(&name, measure->name);
    printf("%s: %s before, %s after: ", buffer_string(&name),
           columns_weight(measure, weights[SIDE_BEFORE]).text,
           columns_weight(measure, weights[SIDE_AFTER]).text);
    print_change(measure, weights, 0);
    printf(" (%+.1f%%)\n",
           100.0 * (double)change_in(weights) / (double)MAX(weights[SIDE_BEFORE], 1));
}

/* Threads and queues are matched by name, so one of their ids would mislead. */
static void print_label(enum rows_by by, const struct row *row)
{
    if (!row->thread && !row->queue) {
        columns_print_label(by, row);
        return;
    }
    AUTO_BUFFER struct buffer name = {0};
    text_append_printable(&name, row->thread ? row->thread->comm : row->queue->name);
    printf("  %s\n", buffer_string(&name));
}

static void print_table(const struct comparison *comparison, enum rows_by by)
{
    AUTO_BUFFER struct buffer heading = {0};
    buffer_printf(&heading, "%12s %9s %9s", "self change", "before", "after");
    if (rows_by_has_totals(by))
        buffer_printf(&heading, "  %12s %9s %9s", "total change", "before", "after");
    buffer_printf(&heading, "  %s", rows_by_names[by]);
    print_title(comparison);
    columns_print_heading(buffer_string(&heading));
    ARRAY_FOREACH (change, comparison->changes.items, comparison->changes.count) {
        print_weights(comparison->measure, change->self);
        if (rows_by_has_totals(by)) {
            fputs("  ", stdout);
            print_weights(comparison->measure, change->total);
        }
        print_label(by, &change->row);
    }
}

static void put_weights(struct buffer *out, const char *key, const uint64_t weights[SIDE_COUNT])
{
    json_open(out, key, '{');
    json_put_uint(out, "before", weights[SIDE_BEFORE]);
    json_put_uint(out, "after", weights[SIDE_AFTER]);
    json_put_int(out, "change", change_in(weights));
    json_close(out, '}');
}

static void print_json(const struct comparison *comparison, enum rows_by by)
{
    AUTO_BUFFER struct buffer text = {0};
    json_open(&text, NULL, '{');
    json_put_string(&text, "by", rows_by_names[by]);
    put_weights(&text, "weight", comparison->weights);
    json_open(&text, "rows", '[');
    ARRAY_FOREACH (change, comparison->changes.items, comparison->changes.count) {
        json_open(&text, NULL, '{');
        rows_put_identity(&text, by, &change->row);
        put_weights(&text, "self", change->self);
        put_weights(&text, "total", change->total);
        json_close(&text, '}');
    }
    json_close(&text, ']');
    json_close(&text, '}');
    puts(buffer_string(&text));
}

static int print(struct comparison *comparison, const struct table_style *style,
                 struct error *error)
{
    const struct profile *profiles[] = {&comparison->inputs[SIDE_BEFORE].profile,
                                        &comparison->inputs[SIDE_AFTER].profile};
    size_t n_omitted = changes_compute(profiles, style->by, comparison->measure->name, style->limit,
                                       &comparison->changes);
    ARRAY_FOREACH (input, comparison->inputs, SIDE_COUNT)
        if (reader_check(input->reader, error) < 0)
            return error_code(error);
    if (style->json) {
        print_json(comparison, style->by);
    } else {
        print_table(comparison, style->by);
        columns_print_omitted(n_omitted);
    }
    fflush(stdout);
    ARRAY_FOREACH (input, comparison->inputs, SIDE_COUNT) {
        AUTO_BUFFER struct buffer quality = {0};
        quality_describe(reader_quality(input->reader), &quality);
        terminal_say("%s: %s", input->path, buffer_string(&quality));
    }
    return EXIT_SUCCESS;
}

static int run(const struct arguments *arguments, struct error *error)
{
    struct table_style style;
    struct filter filter;
    const char *flame = arguments_value(arguments, "flame");
    if (table_style_from_arguments(arguments, &style, error) < 0 ||
        filter_from_arguments(arguments, style.json, &filter, error) < 0)
        return USAGE_ERROR;
    if (text_equal(arguments->operands[0], "-") && text_equal(arguments->operands[1], "-"))
        return usage_error(error, "only one of the recordings can be standard input");
    if (flame && destination_names_stdout(flame))
        return usage_error(error, "the table goes to standard output; give --flame a file");

    AUTO_DESTINATION struct destination page = {0};
    CLEANUP(comparison_done)
    struct comparison comparison = {.namesakes = {.spans_modules = true, .spans_edits = true}};
    struct input *inputs = comparison.inputs;
    if (flame && destination_open(&page, flame, error) < 0)
        return error_code(error);
    for (int side = 0; side < SIDE_COUNT; side++) {
        const char *path = arguments->operands[side];
        inputs[side] = (struct input){.filter = filter, .keeps_timeline = flame != NULL};
        if ((flame && sink_check_distinct(&page, path, error) < 0) ||
            input_open(&inputs[side], path, terminal_say, error) < 0)
            return error_code(error);
        decoder_share_namesakes(reader_decoder(inputs[side].reader), &comparison.namesakes, side);
        if (input_read_all(&inputs[side], error) < 0)
            return error_code(error);
    }
    if (choose_measure(&comparison, error) < 0 ||
        (flame &&
         page_write_difference(&inputs[SIDE_BEFORE], &inputs[SIDE_AFTER], &page, error) < 0))
        return error_code(error);
    return print(&comparison, &style, error);
}

const struct command diff_command = {
    .name = "diff",
    .synopsis = "[--by KEY] [--json] [--flame FILE] [FILTER...] BEFORE AFTER",
    .summary = "Show what got slower between two recordings",
    .details = "Weights are compared as they are, so record the same work, or for the same time.\n",
    .examples = "kperfctl diff old.kperf new.kperf\n"
                "kperfctl diff --by module --flame change.html old.kperf new.kperf\n",
    .options = {table_options,
                (const struct option_spec[]){
                    {"flame", 0, "FILE", "also write a flame graph, coloured by change"}, {0}},
                filter_options, frames_options},
    .operands_min = 2,
    .operands_max = 2,
    .run = run,
};
