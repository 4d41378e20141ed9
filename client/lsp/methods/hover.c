/* All that the recording says about a line or a function, as plain text. */
#include "client/lsp/methods/focus.h"
#include "client/lsp/methods/handlers.h"
#include "client/lsp/methods/reply.h"
#include "client/views/stalls/words.h"
#include "proto/base/duration.h"
#include "proto/base/text.h"

#include <inttypes.h>
#include <sys/param.h>

#define ROWS_MAX 6

static void append_rest(struct buffer *out, size_t count)
{
    if (count > ROWS_MAX)
        buffer_printf(out, "        and %zu more\n", count - ROWS_MAX);
}

static void append_place(struct buffer *out, const struct stream_frame *frame)
{
    if (!frame->file || frame->line == 0)
        return;
    buffer_append_string(out, "  ");
    text_append_printable(out, basename(frame->file));
    buffer_printf(out, ":%" PRIu32, frame->line);
}

static void append_calls(struct buffer *out, const struct digest *digest,
                         const struct call_list *list, bool are_callers)
{
    /* Any warm line has been interrupted now and then. */
    if (list->count == 0 || (!are_callers && !reply_is_warm(digest, list->items[0].weight)))
        return;
    buffer_append_string(out, are_callers ? "called from\n" : "calls\n");
    ARRAY_FOREACH (call, list->items, MIN(list->count, ROWS_MAX)) {
        buffer_printf(out, "%6s  ", reply_share(digest, call->weight).text);
        reply_append_function(out, call->other);
        if (are_callers && table_count(&call->sites) == 1)
            append_place(out, call->other);
        buffer_append_char(out, '\n');
    }
    append_rest(out, list->count);
}

static void append_wait(struct buffer *out, const struct wait_group *group)
{
    buffer_printf(out, "  %s in %" PRIu64 ", at worst %s: ", duration_format(group->total).text,
                  group->count, duration_format(group->worst.duration).text);
    words_append_wait(out, group);
    words_append_places(out, " in ", group->worst.where.ustack, 2);
    if (group->idleness != IDLE_NOT) {
        buffer_printf(out, "; idle, %s", words_idle_reasons[group->idleness]);
    } else if (group->n_wakers > 0) {
        buffer_append_string(out, "\n    ");
        words_append_waker(out, group, group->wakers);
        words_append_cause(out, group->wakers->cause);
    }
    buffer_append_char(out, '\n');
}

static bool passes_through(const struct focus *focus, const struct stream_stack *stack,
                           struct allowance *allowance)
{
    if (!stack || !allowance_spend(allowance, ACCOUNT_STACKS, stack->n_frames))
        return false;
    for (struct stack_cursor at = stack_begin(stack); at.depth > stack->n_async;)
        if (focus_holds(focus, stack_next(&at)))
            return true;
    return false;
}

static void append_stalls(struct buffer *out, const struct focus *focus, const struct store *store)
{
    struct allowance *allowance = store->profile.allowance;
    CLEANUP(table_done) struct table verdicts = {0};
    CLEANUP(wait_summary_done)
    struct wait_summary summary = {{allowance}, store->stall_threshold};
    ARRAY_FOREACH (stall, store->stalls, store->n_stalls) {
        bool is_new = false;
        bool *passes = TABLE_INSERT(&verdicts, stall->where.ustack, bool, &is_new);
        if (is_new)
            *passes = passes_through(focus, stall->where.ustack, allowance);
        if (*passes)
            wait_summary_add(&summary, stall);
    }
    wait_summary_finish(&summary);
    buffer_append_string(out, summary.count > 0 ? "stalls\n" : "");
    ARRAY_FOREACH (group, summary.groups, MIN(summary.count, ROWS_MAX))
        append_wait(out, *group);
    append_rest(out, summary.count);
}

static void append_line(struct buffer *out, const struct focus *focus)
{
    if (!focus->line || focus->line->total == 0)
        return;
    buffer_append_string(out, "this line: ");
    reply_append_shares(out, focus->digest, focus->line->total, focus->line->self);
    buffer_append_char(out, '\n');
}

/* As a template's functions do, and those of a header. */
static bool shares_heading(struct display *display, const struct hot_function *function,
                           const struct hot_function *model, uint32_t heading)
{
    return function == model || (function->file && function->file == model->file &&
                                 reply_heading(display, function).index == heading);
}

static void append_functions(struct buffer *out, struct display *display,
                             const struct hot_function *model)
{
    uint32_t heading = reply_heading(display, model).index;
    size_t count = 0;
    TABLE_FOREACH (const struct hot_function, function, &display->digest.functions) {
        if (!shares_heading(display, function, model, heading) || count++ >= ROWS_MAX)
            continue;
        buffer_append_string(out, "function ");
        reply_append_function(out, function->frame);
        buffer_append_string(out, ": ");
        reply_append_shares(out, &display->digest, function->total, function->self);
        buffer_append_char(out, '\n');
    }
    append_rest(out, count);
}

static void append_origin(struct buffer *out, const struct display *display,
                          const struct document *document)
{
    const struct digest *digest = &display->digest;
    buffer_append_string(out, "from ");
    text_append_printable(out, basename(display->shown->name));
    if (digest->measure) {
        buffer_append_string(out, ", by ");
        text_append_printable(out, reply_measure(digest));
    }
    buffer_append_string(out, ": ");
    quality_describe(feed_quality(display->shown), out);
    if (document_staleness(document)) {
        buffer_append_string(out, "\nstale: ");
        text_append_printable(out, document_staleness(document));
    }
}

/* Every line starts with words of ours, so no name can close the fence. */
int hover_describe(struct request *request, struct error *error)
{
    struct display *display = &request->server->display;
    bool is_markdown = display->editor->reads_markdown;
    AUTO_SUBJECT struct subject subject = {0};
    AUTO_BUFFER struct buffer text = {0};
    AUTO_CALLS struct calls calls = {0};
    struct position position;
    if (request_figures(request, "textDocument", &subject, error) < 0 ||
        request_position(request->params, "position", &position, error) < 0)
        return error_code(error);
    struct focus focus =
        subject.file ? focus_at(display, &subject, position.line) : (struct focus){.is_cold = true};
    if (focus.is_cold)
        return 0;
    if (focus_find_calls(&focus, display->shown, &calls, error) < 0)
        return error_code(error);
    buffer_append_string(&text, is_markdown ? "```text\n" : "");
    size_t empty = text.length;
    append_line(&text, &focus);
    if (focus.function)
        append_functions(&text, display, focus.function);
    append_calls(&text, focus.digest, &calls.callers, true);
    append_calls(&text, focus.digest, &calls.callees, false);
    append_stalls(&text, &focus, &display->shown->input.store);
    if (text.length == empty)
        return feed_settle(display->shown, error);
    append_origin(&text, display, subject.document);
    buffer_append_string(&text, is_markdown ? "\n```" : "");
    json_open(&request->result, NULL, '{');
    json_open(&request->result, "contents", '{');
    json_put_string(&request->result, "kind", is_markdown ? "markdown" : "plaintext");
    json_put_string(&request->result, "value", buffer_string(&text));
    buffer_append_string(&request->result, "}}");
    return feed_settle(display->shown, error);
}
