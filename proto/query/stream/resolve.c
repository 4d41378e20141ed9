#include "proto/query/stream/resolve.h"

#include "proto/base/json/write.h"
#include "proto/base/text.h"
#include "proto/wire/names.h"

void resolve_put_thread(struct buffer *out, const struct stream_thread *thread)
{
    json_put_uint(out, "pid", thread->pid);
    json_put_uint(out, "tid", thread->tid);
    json_put_string(out, "comm", thread->comm);
}

void resolve_put_function(struct buffer *out, const struct stream_frame *frame)
{
    const char *label = frame_label(frame);
    json_put_string(out, "function", label);
    if (!text_equal(label, frame->function))
        return;
    json_put_string(out, "suffix", frame->suffix);
    json_put_string(out, "defined_in", frame->defined_in);
}

void resolve_put_frame_source(struct buffer *out, const struct stream_frame *frame)
{
    resolve_put_function(out, frame);
    if (frame->has_address)
        json_put_hex(out, "address", frame->address);
    json_put_string(out, "file", frame->file);
    if (frame->line > 0)
        json_put_uint(out, "line", frame->line);
    if (frame->inlined)
        json_put_bool(out, "inlined", true);
    json_put_string(out, "runtime", language_names[frame->language]);
    if (frame->is_machinery)
        json_put_bool(out, "machinery", true);
}

void resolve_put_stack_state(struct buffer *out, const struct stream_stack *stack)
{
    json_put_flags(out, "flags", stack->flags, stack_flag_names, STACK_FLAG_BITS);
    json_put_string(out, "end", stack_end_names[stack->end]);
    if (stack->flags & STACK_HAS_ASYNC) {
        json_put_uint(out, "async_index", stack->async_index);
        json_put_uint(out, "async_length", stack->n_async);
    }
}

void resolve_put_frame(struct buffer *out, const struct stream_frame *frame)
{
    json_open(out, NULL, '{');
    resolve_put_frame_source(out, frame);
    json_put_string(out, "module", frame->module->name);
    json_close(out, '}');
}

void resolve_put_stack(struct buffer *out, const struct stream_stack *stack,
                       struct allowance *allowance)
{
    json_open(out, NULL, '{');
    resolve_put_stack_state(out, stack);
    json_open(out, "frames", '[');
    for (struct stack_cursor at = stack_begin(stack);
         at.depth > 0 && allowance_covers_frame(allowance, out->length);)
        resolve_put_frame(out, stack_next(&at));
    json_close(out, ']');
    json_close(out, '}');
}

static void put_object(const struct decoder *decoder, struct span object, struct buffer *out)
{
    struct span key;
    struct span value;
    struct allowance *allowance = decoder_allowance(decoder);
    allowance_spend(allowance, ACCOUNT_OUTPUT, (double)object.length);
    json_open(out, NULL, '{');
    for (struct span_cursor cursor = span_enter(object);
         allowance_covers(allowance, out->length) && span_next_member(&cursor, &key, &value);) {
        const struct stream_thread *thread =
            span_is(key, "who") ? decoder_thread(decoder, value) : NULL;
        if (thread) {
            resolve_put_thread(out, thread);
            continue;
        }
        json_put_raw(out, NULL, key.text, key.length);
        buffer_append_char(out, ':');

        bool names_stack = span_is(key, "ustack") || span_is(key, "kstack");
        const struct stream_stack *stack = names_stack ? decoder_stack(decoder, value) : NULL;
        if (stack)
            resolve_put_stack(out, stack, allowance);
        else if (span_starts_with(value, '{'))
            put_object(decoder, value, out);
        else
            buffer_append(out, value.text, value.length);
    }
    json_close(out, '}');
}

void resolve_record(const struct decoder *decoder, const struct stream_record *record,
                    struct buffer *out)
{
    put_object(decoder, record->json, out);
}
