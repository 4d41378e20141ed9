#include "client/lsp/methods/reply.h"

#include "client/lsp/source/mention.h"
#include "client/lsp/wire/uri.h"
#include "client/views/fit.h"
#include "proto/base/json/write.h"
#include "proto/base/text.h"

#include <math.h>
#include <sys/param.h>

#define NAME_COLUMNS 80

static double share_of(const struct digest *digest, uint64_t weight)
{
    return digest->measure && weight > 0 ? (double)weight / (double)digest->measure->weight : 0;
}

bool reply_is_warm(const struct digest *digest, uint64_t weight)
{
    return share_of(digest, weight) >= WARM_SHARE;
}

struct share_text reply_share(const struct digest *digest, uint64_t weight)
{
    struct share_text share = {"<1%"};
    if (weight == 0 || reply_is_warm(digest, weight))
        snprintf(share.text, sizeof(share.text), "%.0f%%", round(100 * share_of(digest, weight)));
    return share;
}

void reply_append_shares(struct buffer *out, const struct digest *digest, uint64_t total,
                         uint64_t self)
{
    buffer_printf(out, "%s total, %s self", reply_share(digest, total).text,
                  reply_share(digest, self).text);
}

const char *reply_measure(const struct digest *digest)
{
    const struct measure *measure = digest->measure;
    if (!text_equal(measure->name, MEASURE_TIME))
        return measure->name;
    return measure->off_cpu > 0 ? "time, running and waiting" : "CPU time";
}

void reply_append_function(struct buffer *out, const struct stream_frame *frame)
{
    AUTO_BUFFER struct buffer label = {0};
    AUTO_BUFFER struct buffer fitted = {0};
    text_append_printable(&label, frame_label(frame));
    fit_append(&fitted, buffer_string(&label), (struct room){NAME_COLUMNS, 2 * NAME_COLUMNS});
    buffer_append_string(out, buffer_string(&fitted));
}

struct stretch reply_stretch(const struct document *document, uint32_t index, struct span name)
{
    struct span line = lines_get(&document->now, index);
    const char *found = mention_find(line, name);
    size_t indent = strspn(line.text, " \t");
    return (struct stretch){index == ALIGN_LOST ? NULL : document, index,
                            found ? (struct span){found, name.length}
                                  : (struct span){line.text + indent, line.length - indent},
                            found != NULL};
}

/* As it was recorded. Where the recording says, Python's starts at its decorators. */
static uint32_t find_heading(const struct lines *lines, const struct hot_function *function,
                             struct span name)
{
    if (function->heading == 0)
        return mention_find_heading(lines, name, function->first_line - 1) + 1;
    for (size_t line = function->heading; line <= MIN(function->first_line, lines->count); line++)
        if (mention_find(lines_get(lines, line - 1), name))
            return line;
    return function->heading;
}

struct stretch reply_heading(struct display *display, const struct hot_function *function)
{
    if (!function || !function->file)
        return (struct stretch){0};
    const struct document *document = display_document(display, function->file);
    struct span name = mention_of(function->frame->function);
    uint32_t line = find_heading(&document->then, function, name);
    uint32_t index = document_follow(document, line);
    uint32_t body = document_follow(document, function->first_line);
    if (index == ALIGN_LOST && body != ALIGN_LOST)
        index = mention_find_heading(&document->now, name, body);
    return reply_stretch(document, index, name);
}

void reply_put_position(struct buffer *out, const char *key, struct position position)
{
    json_open(out, key, '{');
    json_put_uint(out, "line", position.line);
    json_put_uint(out, "character", position.character);
    json_close(out, '}');
}

void reply_put_range(struct buffer *out, const char *key, struct stretch stretch)
{
    const struct lines *lines = &stretch.document->now;
    const char *start = stretch.text.text;
    json_open(out, key, '{');
    reply_put_position(out, "start", lines_position(lines, stretch.index, start));
    reply_put_position(out, "end",
                       lines_position(lines, stretch.index, start + stretch.text.length));
    json_close(out, '}');
}

void reply_put_uri(struct buffer *out, const struct display *display,
                   const struct document *document)
{
    AUTO_FREE char *path = workspace_given_path(&display->workspace, document_path(document));
    AUTO_FREE char *uri = uri_from_path(path);
    json_put_string(out, "uri", document->uri ?: uri);
}

void reply_put_location(struct buffer *out, const char *key, const struct display *display,
                        struct stretch stretch)
{
    json_open(out, key, '{');
    reply_put_uri(out, display, stretch.document);
    reply_put_range(out, "range", stretch);
    json_close(out, '}');
}
