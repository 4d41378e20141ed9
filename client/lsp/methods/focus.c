#include "client/lsp/methods/focus.h"

#include "client/lsp/methods/reply.h"

struct focus focus_at(struct display *display, const struct subject *subject, uint32_t index)
{
    const struct digest *digest = &display->digest;
    uint32_t number = document_recall(subject->document, index);
    const struct hot_line *line = TABLE_FIND(&subject->file->lines, number);
    const struct hot_function *around = NULL;
    TABLE_FOREACH (const struct hot_function, function, &digest->functions) {
        if (function->file != subject->file)
            continue;
        struct stretch heading = reply_heading(display, function);
        /* A script's top level has no heading, but starts at some line all the same. */
        if (heading.document && heading.index == index && (!line || heading.is_name))
            return (struct focus){digest, function};
        if (heading.document && heading.index <= index && number > 0 &&
            number <= function->last_line && (!around || function->first_line > around->first_line))
            around = function;
    }
    return (struct focus){digest, line ? digest_function_of(digest, line->frame) : around, line,
                          .is_cold = !line};
}

bool focus_holds(const struct focus *focus, const struct stream_frame *frame)
{
    if (!focus->line)
        return digest_function_of(focus->digest, frame) == focus->function;
    const struct stream_frame *model = focus->line->frame;
    return frame->line == model->line &&
           digest_file_of(focus->digest, frame) == digest_file_of(focus->digest, model);
}

static bool chooses(const struct stream_frame *frame, const void *focus)
{
    return focus_holds(focus, frame);
}

int focus_find_calls(const struct focus *focus, struct feed *feed, struct calls *calls,
                     struct error *error)
{
    calls_find(&feed->input.store.profile, focus->digest->measure, chooses, focus, calls);
    return feed_settle(feed, error);
}
