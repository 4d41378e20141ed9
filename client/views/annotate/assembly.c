#include "client/views/annotate/sheet.h"

#include "client/cli/inspector.h"
#include "client/views/source_files.h"
#include "proto/base/file.h"
#include "proto/base/text.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <sys/param.h>

#define LISTING_TEXT_MAX (256 * MIB)
/* They go on a command line. With more, a choice of them still finds their functions. */
#define ADDRESSES_MAX 8192
#define FIXED_ARGUMENTS 3

/* See daemon/inspector/listing.h. */
static int ask_inspector(const char *path, const struct row *spots, size_t count,
                         struct buffer *listing, struct error *error)
{
    AUTO_CLOSE int output = memfd_create("listing", MFD_CLOEXEC);
    if (output < 0)
        return error_from_errno(error, errno, "cannot list %s", path);
    AUTO_FREE char **arguments = xcalloc(FIXED_ARGUMENTS + ADDRESSES_MAX + 1, sizeof(*arguments));
    size_t length = 1;
    arguments[length++] = xstrdup("--list");
    arguments[length++] = xstrdup(path);
    for (size_t i = 0; i < count; i += howmany(count, ADDRESSES_MAX))
        arguments[length++] = xasprintf("0x%" PRIx64, spots[i].frame->address);
    int result = inspector_run(arguments, output, error);
    ARRAY_FOREACH (argument, arguments, length)
        free(*argument);
    if (result == 0 &&
        (lseek(output, 0, SEEK_SET) < 0 || file_read_fd(output, LISTING_TEXT_MAX, listing) < 0))
        return error_set(error, ERROR_LIMIT_EXCEEDED, "the listing of %s is too long", path);
    return result;
}

static bool has_changed(const struct stream_module *module, const char *build_id,
                        uint64_t recorded_at)
{
    if (module->build_id || build_id[0])
        return !text_equal(module->build_id, build_id);
    return recorded_at > 0 && source_time_of_change(module->path) > recorded_at;
}

/* Returns the lines of the instructions; null if there are none that can be trusted. */
static char *read_listing(struct sheet *sheet, const struct annotation *annotation,
                          const struct row *spots, size_t count, struct buffer *listing)
{
    const struct stream_module *module = spots->frame->module;
    struct error error;
    if (!module->path || module->path[0] != '/') {
        sheet->warning =
            xasprintf("%s is no file, so its instructions cannot be read", module->name);
        return NULL;
    }
    if (ask_inspector(module->path, spots, count, listing, &error) < 0) {
        sheet->warning = xstrdup(error.message);
        return NULL;
    }
    char *rest = buffer_string(listing);
    sheet->has_changed = has_changed(module, strsep(&rest, "\n"), annotation->recorded_at);
    if (sheet->has_changed)
        sheet->warning =
            xasprintf("%s has changed since the recording, so its instructions are left "
                      "out; record again, or put the old file back",
                      module->path);
    return sheet->has_changed ? NULL : rest;
}

/* A caller's address is inside its call instruction. */
void assembly_fill(struct sheet *sheet, const struct annotation *annotation,
                   const struct row *spots, size_t count)
{
    AUTO_BUFFER struct buffer listing = {0};
    const struct row *spot = spots;
    for (char *rest = read_listing(sheet, annotation, spots, count, &listing); rest && *rest;) {
        char *text = strsep(&rest, "\n");
        uint64_t address = strtoull(text, &text, 16);
        uint64_t length = strtoull(text, &text, 10);
        for (; spot < spots + count && spot->frame->address < address; spot++)
            sheet_line_add(sheet_add(sheet, spot->frame->address, NULL), spot);
        struct buffer printable = {0};
        text_append_printable(&printable, text + (*text == ' '));
        struct sheet_line *line = sheet_add(sheet, address, buffer_string(&printable));
        for (; spot < spots + count && spot->frame->address - address < length; spot++)
            sheet_line_add(line, spot);
    }
    for (; spot < spots + count; spot++)
        sheet_line_add(sheet_add(sheet, spot->frame->address, NULL), spot);
}
