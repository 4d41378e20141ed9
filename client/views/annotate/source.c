#include "client/views/annotate/sheet.h"

#include "client/views/source_files.h"
#include "proto/base/text.h"

#define TAB_COLUMNS 8

static char *printable_line(const char *start, size_t length)
{
    AUTO_FREE char *copy = xstrndup(start, length);
    struct buffer text = {0};
    for (char *rest = copy; rest;) {
        text_append_printable(&text, strsep(&rest, "\t"));
        if (rest)
            buffer_printf(&text, "%*s", (int)(TAB_COLUMNS - text.length % TAB_COLUMNS), "");
    }
    return buffer_string(&text);
}

/* Lines are counted as a compiler counts them. Only those from FIRST to LAST are added. */
static void add_lines(struct sheet *sheet, struct buffer *contents, uint64_t first, uint64_t last)
{
    const char *at = buffer_string(contents);
    const char *end = at + contents->length;
    at = text_after(at, BYTE_ORDER_MARK) ?: at;
    for (uint64_t number = 1; at < end && number <= last; number++) {
        const char *stop = at;
        while (stop < end && *stop != '\n' && *stop != '\r')
            stop++;
        if (number >= first)
            sheet_add(sheet, number, printable_line(at, stop - at));
        at = text_after(stop, "\r\n") ?: stop + 1;
    }
}

static void read_lines(struct sheet *sheet, const struct annotation *annotation,
                       const struct stream_frame *first, const struct stream_frame *last)
{
    AUTO_BUFFER struct buffer contents = {0};
    AUTO_FREE char *path = source_locate(sheet->path, annotation->folder);
    int result = source_read(path, &contents);
    if (result < 0) {
        sheet->warning =
            xasprintf("cannot read %s (%s); --source FOLDER says where else to look", path,
                      result == -EINVAL ? "it is no regular file" : strerror(-result));
        return;
    }
    add_lines(sheet, &contents,
              first->line > annotation->context ? first->line - annotation->context : 1,
              last->line + annotation->context);
    if (last->line > 0 && (sheet->count == 0 || sheet->lines[sheet->count - 1].number < last->line))
        sheet->warning = xasprintf("%s has changed, and no longer has a line %u; record again",
                                   path, last->line);
    else
        sheet->warning = source_check_age(path, first, annotation->recorded_at);
    sheet->has_changed = sheet->warning != NULL;
}

void source_fill(struct sheet *sheet, const struct annotation *annotation, const struct row *spots,
                 size_t count)
{
    if (sheet->path)
        read_lines(sheet, annotation, spots[0].frame, spots[count - 1].frame);
    else
        sheet->warning = xstrdup("these samples have no source lines; build with -g, or see --asm");
    size_t n_read = sheet->count;
    ARRAY_FOREACH (spot, spots, count) {
        uint64_t index = n_read > 0 ? spot->frame->line - sheet->lines[0].number : 0;
        sheet_line_add(index < n_read ? &sheet->lines[index]
                                      : sheet_add(sheet, spot->frame->line, NULL),
                       spot);
    }
}
