#include "client/views/listing.h"

#include "proto/base/duration.h"
#include "proto/base/text.h"
#include "proto/wire/names.h"

#include <inttypes.h>

struct listing {
    const struct decoder *decoder;
    const struct stream_record *record;
    struct buffer *out;
    struct buffer stacks; /* the lines that follow */
    struct buffer path;   /* of the current member: "waker.ustack" */
    struct buffer scratch;
};

static bool is_one_of(const char *word, const char *const *words, size_t n_words)
{
    return text_find(word, words, n_words) >= 0;
}

static bool is_duration(const struct listing *listing, const char *path)
{
    static const char *const durations[] = {
        "duration",
        "hog.held",
        "blocked",
        "runnable",
        "sched.user_time",
        "sched.system_time",
        "sched.runnable_time",
    };
    enum trigger trigger = listing->record->trigger;
    if (text_equal(path, "weight"))
        return (trigger != TRIGGER_KDEBUG && trigger != TRIGGER_COUNTER) ||
               span_is(span_member(listing->record->json, "weighs"), "dur");
    return is_one_of(path, durations, ARRAY_LENGTH(durations));
}

static void append_thread(struct buffer *out, const struct stream_thread *thread)
{
    text_append_printable(out, thread->comm);
    buffer_printf(out, "[%u/%u]", thread->pid, thread->tid);
}

static void append_frame(struct buffer *out, const struct stream_frame *frame)
{
    buffer_append_string(out, "\n      ");
    text_append_printable(out, frame_label(frame));
    buffer_append_string(out, frame->inlined ? " (inlined)  " : "  ");
    text_append_printable(out, frame->module->name);
    if (frame->has_address) {
        buffer_append_char(out, '+');
        buffer_append_hex(out, frame->address);
    }
    if (frame->file) {
        buffer_append_string(out, "  ");
        text_append_printable(out, frame->file);
        buffer_printf(out, ":%u", frame->line);
    }
}

static bool has_room(const struct listing *listing)
{
    /* The stacks will be copied to the end of the rest. */
    return allowance_covers(decoder_allowance(listing->decoder),
                            listing->out->length + 2 * listing->stacks.length);
}

static void append_stack(struct listing *listing, const char *title,
                         const struct stream_stack *stack)
{
    struct buffer *out = &listing->stacks;
    buffer_printf(out, "\n    %s:", title);
    for (int bit = 0; bit < STACK_FLAG_BITS; bit++)
        if (stack->flags >> bit & 1 && stack_flag_names[bit])
            buffer_printf(out, " %s", stack_flag_names[bit]);
    buffer_printf(out, " end=%s", stack_end_names[stack->end]);
    uint32_t index = 0;
    for (struct stack_cursor at = stack_begin(stack); at.depth > 0 && has_room(listing); index++) {
        allowance_spend(decoder_allowance(listing->decoder), ACCOUNT_OUTPUT, ALLOWANCE_FRAME_COST);
        if (stack->n_async > 0 && index == stack->async_index)
            buffer_append_string(out, "\n    async:");
        append_frame(out, stack_next(&at));
    }
}

/* Each level of nesting reads all that is inside it once more. */
static void pay_for_level(const struct listing *listing, struct span container)
{
    allowance_spend(decoder_allowance(listing->decoder), ACCOUNT_OUTPUT, (double)container.length);
}

/* A string loses its quotes unless it needs them to be one word. */
static void append_value(struct listing *listing, struct span value)
{
    struct buffer *out = listing->out;
    const char *text = span_string(value, &listing->scratch);
    if (text) {
        const char *quote = text[0] && !strpbrk(text, " =,") ? "" : "\"";
        buffer_append_string(out, quote);
        text_append_printable(out, text);
        buffer_append_string(out, quote);
        return;
    }
    if (span_starts_with(value, '[')) {
        struct span element;
        const char *separator = "";
        buffer_append_char(out, '[');
        pay_for_level(listing, value);
        for (struct span_cursor cursor = span_enter(value);
             has_room(listing) && span_next_element(&cursor, &element);) {
            buffer_append_string(out, separator);
            append_value(listing, element);
            separator = ",";
        }
        buffer_append_char(out, ']');
        return;
    }
    buffer_clear(&listing->scratch);
    buffer_append(&listing->scratch, value.text, value.length);
    text_append_printable(out, buffer_string(&listing->scratch));
}

static void append_members(struct listing *listing, struct span object);

static void append_member(struct listing *listing, struct span key, struct span value)
{
    static const char *const in_heading[] = {"type", "time", "who"};
    struct buffer *out = listing->out;
    const char *path = buffer_string(&listing->path);
    bool names_stack = span_is(key, "ustack") || span_is(key, "kstack");
    const struct stream_stack *stack = names_stack ? decoder_stack(listing->decoder, value) : NULL;
    const struct stream_thread *thread =
        span_is(key, "who") ? decoder_thread(listing->decoder, value) : NULL;
    if (is_one_of(path, in_heading, ARRAY_LENGTH(in_heading)))
        return;
    if (stack) {
        append_stack(listing, path, stack);
    } else if (thread) {
        buffer_printf(out, " %.*s=", (int)(listing->path.length - strlen(".who")), path);
        append_thread(out, thread);
    } else if (span_starts_with(value, '{')) {
        buffer_append_char(&listing->path, '.');
        append_members(listing, value);
    } else if (text_equal(path, "debugid")) {
        buffer_printf(out, " %s=0x%08" PRIx64, path, span_uint(value));
    } else if (is_duration(listing, path)) {
        struct duration_text duration = duration_format(span_uint(value));
        const char *space = strchr(duration.text, ' ');
        buffer_printf(out, " %s=%.*s%s", path, (int)(space - duration.text), duration.text,
                      space + 1);
    } else {
        buffer_printf(out, " %s=", path);
        append_value(listing, value);
    }
}

static void append_members(struct listing *listing, struct span object)
{
    size_t prefix = listing->path.length;
    struct span key;
    struct span value;
    pay_for_level(listing, object);
    for (struct span_cursor cursor = span_enter(object);
         has_room(listing) && span_next_member(&cursor, &key, &value);) {
        listing->path.length = prefix;
        text_append_printable(&listing->path, span_string(key, &listing->scratch));
        append_member(listing, key, value);
    }
}

void listing_append(const struct decoder *decoder, const struct stream_record *record,
                    struct buffer *out)
{
    struct listing listing = {.decoder = decoder, .record = record, .out = out};
    if (span_member(record->json, "time").text)
        buffer_printf(out, "%" PRIu64 ".%06" PRIu64 " ", record->time / SECOND,
                      record->time % SECOND / MICROSECOND);
    buffer_append_string(out, record_type_names[record->type]);
    if (record->thread) {
        buffer_append_char(out, ' ');
        append_thread(out, record->thread);
    }
    append_members(&listing, record->json);
    buffer_append(out, listing.stacks.data, listing.stacks.length);
    buffer_done(&listing.stacks);
    buffer_done(&listing.path);
    buffer_done(&listing.scratch);
}
