#include "client/views/columns.h"

#include "client/cli/terminal.h"

#include <inttypes.h>

#define TERMINAL_ROWS 40

const struct option_spec table_options[] = {
    {"by", 0, "KEY", "function (the default), line, module, thread, process or queue"},
    {"limit", 'n', "ROWS", "at most this many rows; 0 for all (default: 40 on a terminal)"},
    {"json", 0, NULL, "print one JSON object"},
    {0},
};

int table_style_from_arguments(const struct arguments *arguments, struct table_style *style,
                               struct error *error)
{
    int by = ROWS_BY_FUNCTION;
    style->json = arguments_has(arguments, "json");
    style->limit = !style->json && isatty(STDOUT_FILENO) ? TERMINAL_ROWS : 0;
    if (arguments_choice(arguments, "by", rows_by_names, ROWS_BY_COUNT, &by, error) < 0 ||
        arguments_uint(arguments, "limit", 0, UINT32_MAX, &style->limit, error) < 0)
        return USAGE_ERROR;
    style->by = by;
    return 0;
}

struct duration_text columns_weight(const struct measure *measure, uint64_t weight)
{
    if (measure->unit->is_duration && weight > 0)
        return duration_format(weight);
    struct duration_text count;
    snprintf(count.text, sizeof(count.text), "%" PRIu64, weight);
    return count;
}

void columns_print_heading(const char *text)
{
    printf(terminal_has_colour(stdout) ? "\033[1m%s\033[0m\n" : "%s\n", text);
}

void columns_print_label(enum rows_by by, const struct row *row)
{
    AUTO_BUFFER struct buffer label = {0};
    rows_append_label(by, row, &label);
    printf("  %s\n", buffer_string(&label));
}

void columns_print_omitted(size_t n_rows)
{
    if (n_rows > 0)
        printf("(%zu more; --limit 0 shows all)\n", n_rows);
}
