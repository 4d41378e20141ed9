/* What the editor draws in the text: a hint after each warm line, and a lens above each function.
 */
#include "client/lsp/methods/handlers.h"
#include "client/lsp/methods/reply.h"
#include "proto/base/duration.h"

#include <inttypes.h>

static int compare_positions(struct position left, struct position right)
{
    return compare_numbers(left.line, right.line)
               ?: compare_numbers(left.character, right.character);
}

/* Frees LABEL and TOOLTIP. */
static void put_hint(struct buffer *out, const struct document *document, struct position position,
                     char *label, char *tooltip)
{
    const char *staleness = document_staleness(document);
    AUTO_FREE char *whole_label = xasprintf("%s%s", label, staleness ? " (stale)" : "");
    AUTO_FREE char *whole_tooltip =
        xasprintf("%s%s%s", tooltip, staleness ? "; " : "", staleness ?: "");
    json_open(out, NULL, '{');
    reply_put_position(out, "position", position);
    json_put_string(out, "label", whole_label);
    json_put_string(out, "tooltip", whole_tooltip);
    json_put_bool(out, "paddingLeft", true);
    json_close(out, '}');
    free(label);
    free(tooltip);
}

static void put_waits(struct buffer *out, const struct document *document, struct position position,
                      struct wait_totals waits, bool is_idle)
{
    if (waits.count > 0)
        put_hint(out, document, position,
                 xasprintf("%s %s", is_idle ? "idle" : "waited", duration_format(waits.total).text),
                 xasprintf("%" PRIu64 " stall%s of a thread that had %s to do", waits.count,
                           waits.count == 1 ? "" : "s", is_idle ? "nothing" : "work"));
}

static void put_line(struct buffer *out, const struct digest *digest,
                     const struct document *document, const struct hot_line *line,
                     struct position position)
{
    if (reply_is_warm(digest, line->total))
        put_hint(out, document, position, xstrdup(reply_share(digest, line->total).text),
                 xasprintf("of the recording's %s; %s without what it calls", reply_measure(digest),
                           reply_share(digest, line->self).text));
    put_waits(out, document, position, line->waits, false);
    put_waits(out, document, position, line->idle, true);
}

int marks_list_hints(struct request *request, struct error *error)
{
    AUTO_SUBJECT struct subject subject = {0};
    struct position start;
    struct position end;
    if (request_figures(request, "textDocument", &subject, error) < 0 ||
        request_range(request->params, &start, &end, error) < 0)
        return error_code(error);
    const struct document *document = subject.document;
    json_open(&request->result, NULL, '[');
    for (uint32_t number = 1; document && number <= document->then.count; number++) {
        const struct hot_line *line = TABLE_FIND(&subject.file->lines, number);
        uint32_t index = document_follow(document, number);
        if (!line || index == ALIGN_LOST)
            continue;
        struct position position = lines_end_of(&document->now, index);
        if (compare_positions(start, position) <= 0 && compare_positions(position, end) <= 0)
            put_line(&request->result, &request->server->display.digest, document, line, position);
    }
    json_close(&request->result, ']');
    return 0;
}

static void put_lens(struct buffer *out, struct stretch stretch, struct buffer *title)
{
    json_open(out, NULL, '{');
    reply_put_range(out, "range", stretch);
    json_open(out, "command", '{');
    json_put_string(out, "title", buffer_string(title));
    json_put_string(out, "command", "");
    buffer_append_string(out, "}}");
    buffer_clear(title);
}

static void put_lenses(struct buffer *out, struct display *display, const struct subject *subject)
{
    AUTO_BUFFER struct buffer title = {0};
    const char *staleness = document_staleness(subject->document);
    if (staleness) {
        buffer_printf(&title, "stale: %s", staleness);
        put_lens(out, reply_stretch(subject->document, 0, (struct span){0}), &title);
    }
    TABLE_FOREACH (const struct hot_function, function, &display->digest.functions) {
        if (function->file != subject->file || !reply_is_warm(&display->digest, function->total))
            continue;
        struct stretch heading = reply_heading(display, function);
        if (!heading.document)
            continue;
        reply_append_function(&title, function->frame);
        buffer_append_string(&title, ": ");
        reply_append_shares(&title, &display->digest, function->total, function->self);
        buffer_append_string(&title, staleness ? " (stale)" : "");
        put_lens(out, reply_stretch(heading.document, heading.index, (struct span){0}), &title);
    }
}

int marks_list_lenses(struct request *request, struct error *error)
{
    AUTO_SUBJECT struct subject subject = {0};
    if (request_figures(request, "textDocument", &subject, error) < 0)
        return error_code(error);
    json_open(&request->result, NULL, '[');
    if (subject.file)
        put_lenses(&request->result, &request->server->display, &subject);
    json_close(&request->result, ']');
    return 0;
}
