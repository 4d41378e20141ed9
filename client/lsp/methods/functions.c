/* The list of hot functions, and the call hierarchy as it was measured. */
#include "client/lsp/methods/focus.h"
#include "client/lsp/methods/handlers.h"
#include "client/lsp/methods/reply.h"
#include "client/lsp/source/mention.h"
#include "proto/base/text.h"

#include <ctype.h>
#include <sys/param.h>

/* In one list. The lightest are left out. */
#define FUNCTIONS_MAX 256
#define SYMBOL_FUNCTION 12

/* Editors match loosely: the letters in their order, of either case. */
static bool matches(const char *label, const char *query)
{
    for (; *label != '\0'; label++)
        query += tolower((unsigned char)*label) == tolower((unsigned char)*query);
    return *query == '\0';
}

static void open_symbol(struct buffer *out, const char *key, const struct stream_frame *frame)
{
    AUTO_BUFFER struct buffer name = {0};
    reply_append_function(&name, frame);
    json_open(out, key, '{');
    json_put_string(out, "name", name.length > 0 ? buffer_string(&name) : "[no name]");
    json_put_uint(out, "kind", SYMBOL_FUNCTION);
}

static void put_shares(struct buffer *out, const char *key, const struct digest *digest,
                       const struct hot_function *function, struct stretch heading)
{
    AUTO_BUFFER struct buffer text = {0};
    reply_append_shares(&text, digest, function->total, function->self);
    buffer_append_string(&text, document_staleness(heading.document) ? " (stale)" : "");
    json_put_string(out, key, buffer_string(&text));
}

int functions_list(struct request *request, struct error *error)
{
    struct display *display = &request->server->display;
    struct buffer *out = &request->result;
    const char *query = "";
    size_t count = 0;
    if (tree_get_string(request->params, "query", &query, error) < 0)
        return error_code(error);
    json_open(out, NULL, '[');
    TABLE_FOREACH (const struct hot_function, function, &display->digest.functions) {
        bool is_wanted = count < FUNCTIONS_MAX && matches(frame_label(function->frame), query);
        struct stretch heading = reply_heading(display, is_wanted ? function : NULL);
        if (!heading.document)
            continue;
        open_symbol(out, NULL, function->frame);
        put_shares(out, "containerName", &display->digest, function, heading);
        reply_put_location(out, "location", display, heading);
        json_close(out, '}');
        count++;
    }
    json_close(out, ']');
    return 0;
}

static void put_identity(struct buffer *out, const struct stream_frame *frame)
{
    json_open(out, "data", '{');
    json_put_string(out, "function", frame_label(frame));
    json_put_string(out, "module", frame->module->name);
    json_close(out, '}');
}

static void put_heading(struct buffer *out, const struct display *display, struct stretch heading)
{
    reply_put_uri(out, display, heading.document);
    reply_put_range(out, "range", heading);
    reply_put_range(out, "selectionRange", heading);
}

/* The heaviest that has this name, but one of FILE before any other. */
static const struct hot_function *find_named(const struct digest *digest,
                                             const struct hot_file *file, struct span name)
{
    const struct hot_function *found = NULL;
    TABLE_FOREACH (const struct hot_function, function, &digest->functions) {
        struct span own = function->file ? mention_of(function->frame->function) : (struct span){0};
        if (name.length > 0 && own.length == name.length &&
            memcmp(own.text, name.text, name.length) == 0 &&
            (!found || (function->file == file && found->file != file)))
            found = function;
    }
    return found;
}

static const struct hot_function *find_at(struct display *display, const struct subject *subject,
                                          struct position position)
{
    if (!subject->file)
        return NULL;
    const struct lines *lines = &subject->document->now;
    struct focus focus = focus_at(display, subject, position.line);
    struct span name = mention_at(lines, lines_offset(lines, position));
    bool is_heading = !focus.line && !focus.is_cold;
    return (is_heading ? NULL : find_named(&display->digest, subject->file, name))
               ?: focus.function;
}

int functions_prepare(struct request *request, struct error *error)
{
    struct display *display = &request->server->display;
    struct buffer *out = &request->result;
    AUTO_SUBJECT struct subject subject = {0};
    struct position position;
    if (request_figures(request, "textDocument", &subject, error) < 0 ||
        request_position(request->params, "position", &position, error) < 0)
        return error_code(error);
    const struct hot_function *function = find_at(display, &subject, position);
    struct stretch heading = reply_heading(display, function);
    if (!heading.document)
        return 0;
    json_open(out, NULL, '[');
    open_symbol(out, NULL, function->frame);
    put_shares(out, "detail", &display->digest, function, heading);
    put_heading(out, display, heading);
    put_identity(out, function->frame);
    buffer_append_string(out, "}]");
    return 0;
}

/* Every item needs a place, so one that has no source borrows that of ANCHOR. */
static void put_item(struct buffer *out, const char *key, struct display *display,
                     const struct call *call, json_object *anchor)
{
    static const char *const place[] = {"uri", "range", "selectionRange"};
    struct stretch heading =
        reply_heading(display, digest_function_of(&display->digest, call->other));
    AUTO_BUFFER struct buffer detail = {0};
    buffer_append_string(&detail, reply_share(&display->digest, call->weight).text);
    open_symbol(out, key, call->other);
    if (heading.document) {
        put_heading(out, display, heading);
    } else {
        buffer_append_string(&detail, ", no source: ");
        text_append_printable(&detail, call->other->module->name);
        ARRAY_FOREACH (member, place, ARRAY_LENGTH(place)) {
            const char *value = tree_text(json_object_object_get(anchor, *member));
            json_put_raw(out, *member, value, strlen(value));
        }
    }
    json_put_string(out, "detail", buffer_string(&detail));
    put_identity(out, call->other);
    json_close(out, '}');
}

static void put_sites(struct buffer *out, struct display *display, const struct call *call,
                      const struct hot_function *caller, const struct stream_frame *callee)
{
    const struct hot_file *file = caller ? caller->file : NULL;
    const struct document *document = file ? display_document(display, file) : NULL;
    json_open(out, "fromRanges", '[');
    TABLE_FOREACH (const struct call_site, site, &call->sites) {
        if (!document || digest_file_of(&display->digest, site->frame) != file)
            continue;
        struct stretch stretch = reply_stretch(
            document, document_follow(document, site->frame->line), mention_of(callee->function));
        if (stretch.document)
            reply_put_range(out, NULL, stretch);
    }
    json_close(out, ']');
}

/* An editor should send an item's data back, but its place will do. */
static int find_item(struct request *request, json_object *item, struct focus *focus,
                     struct error *error)
{
    struct display *display = &request->server->display;
    json_object *data = json_object_object_get(item, "data");
    const char *label = NULL;
    const char *module = "";
    AUTO_SUBJECT struct subject subject = {0};
    struct position start;
    struct position end;
    if (tree_get_string(data, "function", &label, error) < 0 ||
        tree_get_string(data, "module", &module, error) < 0 ||
        request_figures(request, "item", &subject, error) < 0 ||
        request_range(item, &start, &end, error) < 0)
        return error_code(error);
    *focus =
        (struct focus){&display->digest, label ? digest_function(&display->digest, label, module)
                                               : find_at(display, &subject, start)};
    return 0;
}

static int list_calls(struct request *request, bool of_callers, struct error *error)
{
    struct display *display = &request->server->display;
    struct buffer *out = &request->result;
    json_object *item = json_object_object_get(request->params, "item");
    AUTO_CALLS struct calls calls = {0};
    struct focus focus;
    if (find_item(request, item, &focus, error) < 0 ||
        (focus.function && focus_find_calls(&focus, display->shown, &calls, error) < 0))
        return error_code(error);
    const struct call_list *list = of_callers ? &calls.callers : &calls.callees;
    json_open(out, NULL, '[');
    ARRAY_FOREACH (call, list->items, MIN(list->count, FUNCTIONS_MAX)) {
        json_open(out, NULL, '{');
        put_item(out, of_callers ? "from" : "to", display, call, item);
        if (of_callers)
            put_sites(out, display, call, digest_function_of(focus.digest, call->other),
                      focus.function->frame);
        else
            put_sites(out, display, call, focus.function, call->other);
        json_close(out, '}');
    }
    json_close(out, ']');
    return 0;
}

int functions_list_callers(struct request *request, struct error *error)
{
    return list_calls(request, true, error);
}

int functions_list_callees(struct request *request, struct error *error)
{
    return list_calls(request, false, error);
}
