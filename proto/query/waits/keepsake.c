#include "proto/query/waits/keepsake.h"

#include <sys/param.h>

/* The copy is the table's key, so it must have no uninitialised padding. */
static const void *keep(struct keepsakes *keepsakes, struct table *table, const void *value,
                        size_t size, bool *created)
{
    bool is_new = false;
    void *copy = table_insert(table, value, size, size, &is_new);
    if (is_new) {
        memcpy(copy, value, size);
        allowance_spend(keepsakes->allowance, ACCOUNT_MEMORY,
                        (double)(ALLOWANCE_ENTRY_COST + 2 * size));
    }
    if (created)
        *created = is_new;
    return copy;
}

const char *keepsake_text(struct keepsakes *keepsakes, const char *text)
{
    if (!text)
        return NULL;
    allowance_spend(keepsakes->allowance, ACCOUNT_STACKS, (double)strlen(text));
    return keep(keepsakes, &keepsakes->texts, text, strlen(text) + 1, NULL);
}

const struct stream_thread *keepsake_thread(struct keepsakes *keepsakes,
                                            const struct stream_thread *thread)
{
    if (!thread)
        return NULL;
    const struct stream_thread copy = {thread->pid, thread->tid,
                                       keepsake_text(keepsakes, thread->comm),
                                       keepsake_text(keepsakes, thread->process)};
    return keep(keepsakes, &keepsakes->threads, &copy, sizeof(copy), NULL);
}

/* Returns its index. The copy is named by its label. */
static uint32_t keep_frame(struct keepsakes *keepsakes, const struct stream_frame *frame)
{
    const struct stream_module module = {keepsake_text(keepsakes, frame->module->name)};
    struct stream_frame copy;
    memset(&copy, 0, sizeof(copy));
    copy.function = keepsake_text(keepsakes, frame_label(frame));
    copy.module = keep(keepsakes, &keepsakes->modules, &module, sizeof(module), NULL);
    copy.file = keepsake_text(keepsakes, frame->file);
    copy.address = frame->address;
    copy.line = frame->line;
    copy.has_address = frame->has_address;
    copy.inlined = frame->inlined;
    copy.language = frame->language;
    copy.is_machinery = frame->is_machinery;
    bool created = false;
    struct stream_frame *kept =
        (struct stream_frame *)keep(keepsakes, &keepsakes->frames, &copy, sizeof(copy), &created);
    struct frame_list *list = &keepsakes->frame_list;
    if (created) {
        kept->index = list->count;
        *ARRAY_PUSH(list->items, list->count, list->capacity) = kept;
    }
    return kept->index;
}

const struct stream_stack *keepsake_stack(struct keepsakes *keepsakes,
                                          const struct stream_stack *stack)
{
    if (!stack)
        return NULL;
    size_t size = sizeof(*stack) + stack->n_frames * sizeof(*stack->own);
    AUTO_FREE struct stream_stack *copy = xcalloc(1, size);
    CLEANUP(table_done) struct table indexes = {0}; /* so that recursion reads a long name once */
    size_t count = 0;
    for (struct stack_cursor at = stack_begin(stack);
         at.depth > 0 &&
         allowance_spend(keepsakes->allowance, ACCOUNT_STACKS, ALLOWANCE_FRAME_COST);) {
        const struct stream_frame *frame = stack_next(&at);
        bool is_new = false;
        uint32_t *index = TABLE_INSERT(&indexes, frame, uint32_t, &is_new);
        if (is_new)
            *index = keep_frame(keepsakes, frame);
        copy->own[count++] = *index;
    }
    copy->flags = stack->flags;
    copy->end = stack->end;
    copy->async_index = MIN(stack->async_index, count);
    copy->n_async = MIN(stack->n_async, count - copy->async_index);
    bool created = false;
    struct stream_stack *kept =
        (struct stream_stack *)keep(keepsakes, &keepsakes->stacks, copy, size, &created);
    if (created)
        stack_attach(kept, &keepsakes->frame_list, count, NULL, 0);
    return kept;
}

void keepsakes_done(struct keepsakes *keepsakes)
{
    table_done(&keepsakes->texts);
    table_done(&keepsakes->threads);
    table_done(&keepsakes->modules);
    table_done(&keepsakes->frames);
    table_done(&keepsakes->stacks);
    free(keepsakes->frame_list.items);
}
