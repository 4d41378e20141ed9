/* The text of a page's lines. A page is passed on, and a recording can name any file, so only the
 * files inside the folder that the user gave are read, and only the lines that are on a stack. */
#include "client/views/page/builder.h"

#include "client/cli/terminal.h"
#include "client/views/annotate/sheet.h"
#include "client/views/source_files.h"
#include "proto/base/json/write.h"
#include "proto/base/path.h"
#include "proto/base/text.h"

#define FILES_MAX 4096
#define LINE_COLUMNS_MAX 300

static int compare_spots(const void *left_pointer, const void *right_pointer)
{
    const struct stream_frame *left = ((const struct row *)left_pointer)->frame;
    const struct stream_frame *right = ((const struct row *)right_pointer)->frame;
    return strcmp(left->file, right->file) ?: compare_numbers(left->line, right->line);
}

/* Returns its path from ROOT, for the caller to free; null unless it is inside. A file that is
 * still where the recording says is not taken for its namesake in the folder. */
static char *find_inside(const char *file, const char *root)
{
    AUTO_FREE char *located =
        source_locate(file, file[0] == '/' && access(file, F_OK) == 0 ? NULL : root);
    AUTO_FREE char *real = realpath(located, NULL);
    const char *rest = real ? path_inside(real, root) : NULL;
    return rest ? xstrdup(rest) : NULL;
}

static void put_file(struct page_builder *builder, const struct annotation *annotation,
                     const char *found, const struct row *spots, size_t count)
{
    struct buffer *out = builder->out;
    CLEANUP(sheet_done) struct sheet sheet = {.path = found};
    AUTO_BUFFER struct buffer text = {0};
    source_fill(&sheet, annotation, spots, count);
    json_open(out, NULL, '{');
    json_put_string(out, "file", spots->frame->file);
    json_put_string(out, "found", found);
    json_put_bool(out, "isDoubtful", sheet.warning != NULL);
    json_open(out, "lines", '[');
    ARRAY_FOREACH (line, sheet.lines, sheet.count) {
        if (!line->frame || !line->text)
            continue;
        buffer_clear(&text);
        buffer_append_string(&text, line->text + strspn(line->text, " "));
        fit_cut(&text, LINE_COLUMNS_MAX);
        json_put_uint(out, NULL, line->number);
        builder_put_text(builder, buffer_string(&text));
    }
    json_close(out, ']');
    json_close(out, '}');
    if (sheet.warning)
        terminal_say("warning: %s", sheet.warning);
}

void page_put_sources(struct page_builder *builder, const char *folder, uint64_t recorded_at)
{
    AUTO_FREE char *root = realpath(folder, NULL);
    AUTO_ROWS struct rows spots = {0};
    ARRAY_FOREACH (symbol, builder->tree.symbols.items, builder->tree.symbols.count)
        if (root && symbol->frame->file && symbol->frame->line > 0)
            *ARRAY_PUSH(spots.items, spots.count, spots.capacity) = (struct row){symbol->frame};
    if (spots.count > 0)
        qsort(spots.items, spots.count, sizeof(*spots.items), compare_spots);
    const struct annotation annotation = {.recorded_at = recorded_at, .folder = root};
    size_t n_files = 0;
    json_open(builder->out, "sources", '[');
    for (size_t first = 0, end = 0; first < spots.count; first = end) {
        const char *file = spots.items[first].frame->file;
        while (end < spots.count && text_equal(spots.items[end].frame->file, file))
            end++;
        AUTO_FREE char *found = find_inside(file, root);
        if (found && n_files++ < FILES_MAX)
            put_file(builder, &annotation, found, spots.items + first, end - first);
    }
    json_close(builder->out, ']');
    if (n_files == 0)
        terminal_say(
            "warning: none of the recording's source files is in %s, so the page has no source",
            folder);
    else if (n_files > FILES_MAX)
        terminal_say(
            "warning: the page has the source of only %d of %zu files; give a smaller folder",
            FILES_MAX, n_files);
}
