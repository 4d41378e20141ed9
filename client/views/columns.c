#include "client/views/columns.h"

#include "client/cli/terminal.h"
#include "proto/base/text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <sys/param.h>

#define TERMINAL_ROWS 40
#define TERMINAL_IDLE_ROWS 6
/* A larger count is too wide for its column. */
#define EXACT_COUNT_MAX 999999999

int table_style_from_arguments(const struct arguments *arguments, struct table_style *style,
                               struct error *error)
{
    *style = (struct table_style){stdout, .json = arguments_has(arguments, "json"),
                                  .shows_stacks = arguments_has(arguments, "stacks"),
                                  .room = fit_find_room()};
    if (!style->json && isatty(STDOUT_FILENO)) {
        style->limit = TERMINAL_ROWS;
        style->idle_limit = TERMINAL_IDLE_ROWS;
    }
    int result = arguments_uint(arguments, "limit", 0, UINT32_MAX, &style->limit, error);
    if (result > 0)
        style->idle_limit = style->limit;
    return result;
}

struct duration_text columns_weight(const struct measure *measure, uint64_t weight)
{
    if (measure->unit->is_duration && weight > 0)
        return duration_format(weight);
    struct duration_text count;
    const char *prefix = "GTPE";
    double scaled = (double)weight / 1e9;
    for (; scaled >= 1000 && prefix[1]; prefix++)
        scaled /= 1000;
    if (weight > EXACT_COUNT_MAX)
        snprintf(count.text, sizeof(count.text), "%.2f %c", scaled, *prefix);
    else
        snprintf(count.text, sizeof(count.text), "%" PRIu64, weight);
    return count;
}

void columns_append_share(struct buffer *line, const struct measure *measure, uint64_t weight,
                          uint64_t whole)
{
    buffer_printf(line, "%5.1f%% %9s  ", 100.0 * (double)weight / (double)MAX(whole, 1),
                  columns_weight(measure, weight).text);
}

void columns_print_heading(const struct table_style *style, const char *text)
{
    fprintf(style->out, terminal_has_colour(stdout) ? "\033[1m%s\033[0m\n" : "%s\n", text);
}

void columns_print_line(const struct table_style *style, struct buffer *line, const char *text)
{
    fit_append(line, text, style->room);
    buffer_append_char(line, '\n');
    fwrite(line->data, 1, line->length, style->out);
    buffer_clear(line);
}

void columns_print_text(const struct table_style *style, struct buffer *line, const char *format,
                        ...)
{
    AUTO_FREE char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) < 0)
        abort();
    va_end(arguments);
    AUTO_BUFFER struct buffer printable = {0};
    text_append_printable(&printable, text);
    columns_print_line(style, line, buffer_string(&printable));
}

void columns_print_row(const struct table_style *style, struct buffer *line, enum rows_by by,
                       const struct row *row)
{
    AUTO_BUFFER struct buffer label = {0};
    rows_append_label(by, row, &label);
    columns_print_line(style, line, buffer_string(&label));
}

void columns_print_function(const struct table_style *style, const struct row *function)
{
    const struct measure *measure = function->measure;
    AUTO_BUFFER struct buffer line = {0};
    buffer_printf(&line, "%s (%.1f%%), %s of it self, in ",
                  columns_weight(measure, function->total.weight).text,
                  100.0 * (double)function->total.weight / (double)MAX(measure->weight, 1),
                  columns_weight(measure, function->self.weight).text);
    columns_print_text(style, &line, "%s", frame_label(function->frame));
}

void columns_print_omitted(const struct table_style *style, size_t n_rows)
{
    if (n_rows > 0)
        fprintf(style->out, "(%zu more; --limit 0 shows all)\n", n_rows);
}
