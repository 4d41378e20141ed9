/* `kperfctl report`: a recording as a table for each measure. */
#include "client/cli/terminal.h"
#include "client/commands/commands.h"
#include "client/views/columns.h"
#include "client/views/input.h"
#include "proto/base/json/write.h"
#include "proto/base/text.h"

#include <inttypes.h>
#include <sys/param.h>

static void print_title(const struct measure *measure)
{
    AUTO_BUFFER struct buffer name = {0};
    text_append_printable(&name, measure->name);
    printf("%s: %s in %" PRIu64 " samples", buffer_string(&name),
           columns_weight(measure, measure->weight).text, measure->samples);
    if (measure->off_cpu > 0)
        printf(", %s on-CPU and %s off-CPU",
               columns_weight(measure, measure->weight - measure->off_cpu).text,
               columns_weight(measure, measure->off_cpu).text);
    putchar('\n');
}

static void print_heading(enum rows_by by, const struct measure *measure)
{
    AUTO_BUFFER struct buffer line = {0};
    buffer_printf(&line, "%6s %9s", "self%", "self");
    if (rows_by_has_totals(by))
        buffer_printf(&line, "  %6s %9s", "total%", "total");
    if (measure->off_cpu > 0)
        buffer_printf(&line, "  %9s %9s", "on-CPU", "off-CPU");
    buffer_printf(&line, "  %s", rows_by_names[by]);
    columns_print_heading(buffer_string(&line));
}

static void print_share(const struct measure *measure, uint64_t weight)
{
    printf("%5.1f%% %9s", 100.0 * (double)weight / (double)MAX(measure->weight, 1),
           columns_weight(measure, weight).text);
}

static void print_row(enum rows_by by, const struct row *row)
{
    const struct measure *measure = row->measure;
    print_share(measure, row->self.weight);
    if (rows_by_has_totals(by)) {
        fputs("  ", stdout);
        print_share(measure, row->total.weight);
    }
    if (measure->off_cpu > 0)
        printf("  %9s %9s", columns_weight(measure, row->total.weight - row->total.off_cpu).text,
               columns_weight(measure, row->total.off_cpu).text);
    columns_print_label(by, row);
}

static void print_tables(const struct rows *rows, size_t limit)
{
    for (size_t first = 0, end = 0; first < rows->count; first = end) {
        const struct measure *measure = rows->items[first].measure;
        while (end < rows->count && rows->items[end].measure == measure)
            end++;
        if (first > 0)
            putchar('\n');
        print_title(measure);
        print_heading(rows->by, measure);
        size_t n_shown = MIN(end - first, limit ?: SIZE_MAX);
        ARRAY_FOREACH (row, rows->items + first, n_shown)
            print_row(rows->by, row);
        columns_print_omitted(end - first - n_shown);
    }
}

static void print_json(const struct profile *profile, const struct rows *rows, size_t limit)
{
    AUTO_BUFFER struct buffer text = {0};
    json_open(&text, NULL, '{');
    rows_put(&text, profile, rows, limit);
    json_close(&text, '}');
    puts(buffer_string(&text));
}

static void explain_gaps(const struct input *input, enum rows_by by)
{
    if (reader_quality(input->reader)->samples == 0)
        input_explain_no_samples(input);
    else if (by == ROWS_BY_QUEUE && table_count(&input->profile.queues) == 0)
        terminal_say("note: no sample has a queue; record with --take ustack,kstack,dispatch");
}

static int run(const struct arguments *arguments, struct error *error)
{
    struct table_style style;
    AUTO_INPUT struct input input = {0};
    if (table_style_from_arguments(arguments, &style, error) < 0 ||
        filter_from_arguments(arguments, style.json, &input.filter, error) < 0)
        return USAGE_ERROR;
    if (input_open(&input, arguments->operands[0] ?: DEFAULT_RECORDING, terminal_say, error) < 0 ||
        input_read_all(&input, error) < 0)
        return error_code(error);

    AUTO_ROWS struct rows rows = {0};
    rows_compute(&input.profile, &(struct rows_query){.by = style.by}, &rows);
    if (reader_check(input.reader, error) < 0)
        return error_code(error);
    if (style.json)
        print_json(&input.profile, &rows, style.limit);
    else
        print_tables(&rows, style.limit);
    fflush(stdout);
    explain_gaps(&input, style.by);
    input_print_quality(&input);
    return EXIT_SUCCESS;
}

const struct command report_command = {
    .name = "report",
    .synopsis = "[--by KEY] [--json] [FILTER...] [FILE]",
    .summary = "Show where the time went, as a table",
    .details = "Self is what was spent in a row itself, and total adds what it called. Where\n"
               "waiting threads were sampled, two more columns split the total.\n",
    .examples = "kperfctl report\n"
                "kperfctl report --by line --thread worker --from 2s --to 5s\n"
                "kperfctl report --by queue --json app.kperf\n",
    .options = {table_options, filter_options, frames_options},
    .operands_max = 1,
    .run = run,
};
