#include "client/views/annotate/sheet.h"

#include "proto/base/json/write.h"
#include "proto/base/text.h"

#include <inttypes.h>
#include <sys/param.h>

/* An instruction's source line stands after this much of it. */
#define INSTRUCTION_COLUMNS 32

struct sheet_line *sheet_add(struct sheet *sheet, uint64_t number, char *text)
{
    struct sheet_line *line = ARRAY_PUSH(sheet->lines, sheet->count, sheet->capacity);
    *line = (struct sheet_line){number, text};
    return line;
}

void sheet_line_add(struct sheet_line *line, const struct row *spot)
{
    line->frame = spot->frame;
    line->self += spot->self.weight;
    line->total += spot->total.weight;
}

void sheet_done(struct sheet *sheet)
{
    ARRAY_FOREACH (line, sheet->lines, sheet->count)
        free(line->text);
    free(sheet->lines);
    free(sheet->warning);
}

/* For each line, whether it is near enough to one with samples. */
static bool *choose_lines(const struct sheet *sheet, uint64_t context)
{
    bool *is_shown = xcalloc(sheet->count, sizeof(*is_shown));
    for (size_t i = 0, next = 0; i < sheet->count; i++)
        for (next = MAX(next, i - MIN(i, context));
             sheet->lines[i].frame && next < sheet->count && next <= i + context; next++)
            is_shown[next] = true;
    return is_shown;
}

static const struct sheet_line *find_hottest(const struct sheet *sheet)
{
    const struct sheet_line *hottest = NULL;
    ARRAY_FOREACH (line, sheet->lines, sheet->count) {
        int order = hottest && sheet->is_assembly ? compare_numbers(line->self, hottest->self) : 0;
        if (line->frame && (!hottest || order > 0 || (order == 0 && line->total > hottest->total)))
            hottest = line;
    }
    return hottest;
}

static void append_share(struct buffer *out, uint64_t weight, uint64_t whole)
{
    if (weight > 0)
        buffer_printf(out, "%5.1f%% ", 100.0 * (double)weight / (double)MAX(whole, 1));
    else
        buffer_printf(out, "%7s", "");
}

/* Source is cut at the edge, since its start tells the most. */
static void print_line(const struct table_style *style, const struct sheet *sheet,
                       const struct sheet_line *line, uint64_t whole, bool is_hottest)
{
    AUTO_BUFFER struct buffer text = {0};
    append_share(&text, line->total, whole);
    append_share(&text, line->self, whole);
    buffer_printf(&text, sheet->is_assembly ? "%c %8" PRIx64 "  " : "%c %5" PRIu64 "  ",
                  is_hottest ? '>' : ' ', line->number);
    buffer_printf(&text, "%-*s", sheet->is_assembly && line->frame ? INSTRUCTION_COLUMNS : 0,
                  line->text ?: "");
    if (sheet->is_assembly && line->frame && line->frame->file) {
        buffer_append_string(&text, "  ");
        text_append_printable(&text, basename(line->frame->file));
        buffer_printf(&text, ":%" PRIu32, line->frame->line);
    }
    fit_cut(&text, style->room.columns_max);
    fprintf(style->out, "%s\n", buffer_string(&text));
}

void sheet_print(const struct table_style *style, const struct annotation *annotation,
                 const struct sheet *sheet)
{
    AUTO_FREE bool *is_shown = choose_lines(sheet, annotation->context);
    const struct sheet_line *hottest = find_hottest(sheet);
    AUTO_BUFFER struct buffer line = {0};
    fputc('\n', style->out);
    columns_print_text(style, &line, "%s%s", sheet->path ?: "[no source file]",
                       sheet->has_changed ? " (changed since)" : "");
    columns_print_heading(style, sheet->is_assembly ? "total%  self%    address  instruction"
                                                    : "total%  self%    line  source");
    bool has_printed = false;
    for (size_t i = 0; i < sheet->count; i++) {
        if (!is_shown[i])
            continue;
        if (has_printed && !is_shown[i - 1])
            fprintf(style->out, "%21s\n", "...");
        print_line(style, sheet, &sheet->lines[i], annotation->function->total.weight,
                   &sheet->lines[i] == hottest);
        has_printed = true;
    }
}

void sheet_put(struct buffer *out, const struct annotation *annotation, const struct sheet *sheet)
{
    AUTO_FREE bool *is_shown = choose_lines(sheet, annotation->context);
    json_open(out, NULL, '{');
    json_put_string(out, "path", sheet->path);
    json_put_bool(out, "changed", sheet->has_changed);
    json_put_string(out, "warning", sheet->warning);
    json_open(out, "rows", '[');
    ARRAY_FOREACH (line, sheet->lines, sheet->count) {
        if (!is_shown[line - sheet->lines])
            continue;
        json_open(out, NULL, '{');
        if (sheet->is_assembly)
            json_put_hex(out, "address", line->number);
        if (sheet->is_assembly && line->frame)
            json_put_string(out, "file", line->frame->file);
        if (!sheet->is_assembly || (line->frame && line->frame->line > 0))
            json_put_uint(out, "line", sheet->is_assembly ? line->frame->line : line->number);
        json_put_uint(out, "self", line->self);
        json_put_uint(out, "total", line->total);
        json_put_string(out, "text", line->text);
        json_close(out, '}');
    }
    json_close(out, ']');
    json_close(out, '}');
}
