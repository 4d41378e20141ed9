#include "client/views/annotate/sheet.h"

#include "client/cli/command.h"
#include "proto/base/file.h"
#include "proto/base/text.h"

#include <sys/stat.h>

#define SOURCE_BYTES_MAX (64 * MIB)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define TAB_COLUMNS 8

int source_check_folder(const char *folder, struct error *error)
{
    struct stat status;
    if (folder && (stat(folder, &status) < 0 || !S_ISDIR(status.st_mode)))
        return usage_error(error, "--source: %s is no folder", folder);
    return 0;
}

char *source_locate(const char *path, const char *folder)
{
    for (const char *end = path; folder && end; end = strchr(end + 1, '/')) {
        char *candidate = xasprintf("%s/%s", folder, end + (*end == '/'));
        if (access(candidate, F_OK) == 0)
            return candidate;
        free(candidate);
    }
    return xstrdup(path);
}

int source_read(const char *path, struct buffer *contents)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return -errno;
    return S_ISREG(status.st_mode) ? file_read(path, SOURCE_BYTES_MAX, contents) : -EINVAL;
}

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

char *source_check_age(const char *path, const struct stream_frame *frame, uint64_t recorded_at)
{
    struct stat source;
    uint64_t built_at = sheet_time_of_change(frame->module->path);
    if (recorded_at > 0 && sheet_time_of_change(path) > recorded_at)
        return xasprintf("%s has changed since the recording, or is a newer copy, so its lines may "
                         "not be those that ran; record again to be sure",
                         path);
    if (built_at > 0 && stat(path, &source) == 0 &&
        duration_from_timespec(source.st_mtim) > built_at)
        return xasprintf(
            "%s has changed since %s was built, so its lines may not be those that ran; "
            "build and record again",
            path, frame->module->path);
    return NULL;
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
