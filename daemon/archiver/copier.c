#include "daemon/archiver/copier.h"

#include "proto/base/json/write.h"
#include "proto/wire/names.h"

#include <sys/param.h>

/* A line among the copier's texts, with its newline. */
struct text {
    uint32_t offset;
    uint32_t length;
};

struct definition {
    struct text text;
    struct text rename;
    uint32_t copy; /* the latest that has it */
};

static struct span text_of(const struct copier *copier, struct text text)
{
    return (struct span){copier->texts.data + text.offset, text.length};
}

static struct text keep_text(struct copier *copier, struct span line)
{
    struct text text = {copier->texts.length, line.length + 1};
    buffer_append(&copier->texts, line.text, line.length);
    buffer_append_char(&copier->texts, '\n');
    return text;
}

static void put_text(struct copier *copier, struct text text)
{
    buffer_append(&copier->out, copier->texts.data + text.offset, text.length);
}

static struct definition *find(const struct copier *copier, enum record_type type, struct span id)
{
    const struct definitions *all = &copier->definitions[type - RECORD_MODULE];
    uint64_t number = span_uint(id);
    return number < all->count && all->items[number].text.length > 0 ? &all->items[number] : NULL;
}

static bool learn_definition(struct copier *copier, enum record_type type, struct span line)
{
    struct definitions *all = &copier->definitions[type - RECORD_MODULE];
    uint64_t id = span_uint(span_member(line, "id"));
    if (id == 0 || id > STREAM_ID_MAX)
        return false;
    while (all->count <= id)
        *ARRAY_PUSH(all->items, all->count, all->capacity) = (struct definition){0};
    all->items[id] = (struct definition){keep_text(copier, line)};
    return true;
}

static bool learn_rename(struct copier *copier, struct span line)
{
    struct definition *frame = find(copier, RECORD_FRAME, span_member(line, "frame"));
    if (!frame)
        return false;
    frame->rename = keep_text(copier, line);
    if (frame->copy == copier->copy)
        put_text(copier, frame->rename);
    return true;
}

static void forget(struct copier *copier)
{
    ARRAY_FOREACH (all, copier->definitions, DEFINITION_KINDS)
        all->count = 0;
    buffer_clear(&copier->texts);
    if (copier->has_defined)
        buffer_append_string(&copier->out, "{\"type\":\"forget\"}\n");
    copier->has_defined = false;
}

bool copier_learn(struct copier *copier, enum record_type type, struct span line)
{
    if (type == RECORD_FORGET || type == RECORD_SESSION)
        forget(copier);
    if (type < RECORD_MODULE || type > RECORD_RENAME)
        return true;
    if (copier->texts.length + line.length > COPIER_BYTES_MAX)
        return false;
    return type == RECORD_RENAME ? learn_rename(copier, line)
                                 : learn_definition(copier, type, line);
}

/* Returns whether the copy lacked it until now. */
static bool claim(struct copier *copier, struct definition *definition)
{
    bool was_missing = definition->copy != copier->copy;
    definition->copy = copier->copy;
    copier->has_defined = true;
    return was_missing;
}

static bool define_plain(struct copier *copier, enum record_type type, struct span id)
{
    struct definition *definition = find(copier, type, id);
    if (definition && claim(copier, definition))
        put_text(copier, definition->text);
    return definition != NULL;
}

static bool define_frame(struct copier *copier, struct span id)
{
    struct definition *frame = find(copier, RECORD_FRAME, id);
    if (!frame || !claim(copier, frame))
        return frame != NULL;
    if (!define_plain(copier, RECORD_MODULE, span_member(text_of(copier, frame->text), "module")))
        return false;
    put_text(copier, frame->text);
    put_text(copier, frame->rename);
    return true;
}

static bool put_stack(struct copier *copier, struct text stack)
{
    struct span id;
    struct span_cursor frames = span_enter(span_member(text_of(copier, stack), "frames"));
    while (span_next_element(&frames, &id))
        if (!define_frame(copier, id))
            return false;
    put_text(copier, stack);
    return true;
}

/* Its bases come first, and may be many thousands deep. */
static bool define_stack(struct copier *copier, struct span id)
{
    AUTO_FREE struct text *missing = NULL;
    size_t count = 0;
    size_t capacity = 0;
    while (id.text) {
        struct definition *stack = find(copier, RECORD_STACK, id);
        if (!stack)
            return false;
        if (!claim(copier, stack))
            break;
        *ARRAY_PUSH(missing, count, capacity) = stack->text;
        id = span_member(text_of(copier, stack->text), "base");
    }
    while (count > 0)
        if (!put_stack(copier, missing[--count]))
            return false;
    return true;
}

static bool copy_value(struct copier *copier, struct span value, int64_t shift);

static bool copy_member(struct copier *copier, struct span key, struct span value, int64_t shift)
{
    struct buffer *line = &copier->line;
    if (span_is(key, "time") || span_is(key, "last_made_runnable")) {
        int64_t time = (int64_t)(span_uint(value) + (uint64_t)shift);
        if (span_is(key, "time"))
            json_put_uint(line, "time", MAX(time, 0));
        else if (time > 0)
            json_put_uint(line, "last_made_runnable", time);
        return true;
    }
    json_put_raw(line, NULL, key.text, key.length);
    buffer_append_char(line, ':');
    if (span_is(key, "who") && !define_plain(copier, RECORD_THREAD, value))
        return false;
    if ((span_is(key, "ustack") || span_is(key, "kstack")) && !define_stack(copier, value))
        return false;
    return copy_value(copier, value, shift);
}

static bool copy_value(struct copier *copier, struct span value, int64_t shift)
{
    bool is_object = span_starts_with(value, '{');
    if (!is_object && !span_starts_with(value, '[')) {
        json_put_raw(&copier->line, NULL, value.text, value.length);
        return true;
    }
    json_open(&copier->line, NULL, value.text[0]);
    struct span_cursor cursor = span_enter(value);
    struct span key;
    struct span item;
    while (is_object ? span_next_member(&cursor, &key, &item) : span_next_element(&cursor, &item))
        if (!(is_object ? copy_member(copier, key, item, shift) : copy_value(copier, item, shift)))
            return false;
    json_close(&copier->line, is_object ? '}' : ']');
    return true;
}

static void count_stack(struct copier *copier, const struct definition *stack)
{
    struct span json = text_of(copier, stack->text);
    struct span end = span_member(json, "end");
    for (int i = 0; i < STACK_END_COUNT; i++)
        copier->tally.ends[i] += span_is(end, stack_end_names[i]);
    struct span flag;
    struct span_cursor flags = span_enter(span_member(json, "flags"));
    while (span_next_element(&flags, &flag))
        copier->tally.inferred += span_is(flag, stack_flag_names[__builtin_ctz(STACK_INFERRED)]);
}

static void count(struct copier *copier, enum record_type type, struct span line)
{
    struct tally *tally = &copier->tally;
    tally->samples += type == RECORD_SAMPLE;
    tally->events += type == RECORD_EVENT;
    tally->stalls += type == RECORD_STALL;
    if (type == RECORD_LOST)
        tally->lost += span_uint(span_member(line, "count"));
    const struct definition *stack = find(copier, RECORD_STACK, span_member(line, "ustack"));
    tally->captures += stack != NULL;
    if (stack && type == RECORD_SAMPLE)
        count_stack(copier, stack);
}

static bool is_repeated(struct copier *copier, struct span note)
{
    struct span message = span_member(note, "message");
    bool is_of_its_time = span_member(note, "gap").text || span_member(note, "wall").text;
    if (is_of_its_time || !message.text || message.length > ERROR_MESSAGE_MAX)
        return false;
    if (table_find(&copier->notes, message.text, message.length))
        return true;
    if (table_count(&copier->notes) < COPIER_NOTES_MAX)
        table_intern(&copier->notes, message.text, message.length);
    return false;
}

bool copier_put(struct copier *copier, enum record_type type, struct span line, int64_t shift)
{
    if (type == RECORD_NOTE && is_repeated(copier, line))
        return true;
    buffer_clear(&copier->line);
    if (!copy_value(copier, line, shift))
        return false;
    buffer_append(&copier->out, copier->line.data, copier->line.length);
    buffer_append_char(&copier->out, '\n');
    count(copier, type, line);
    return true;
}

void copier_begin(struct copier *copier)
{
    copier->copy++;
    copier->has_defined = false;
    copier->tally = (struct tally){0};
    TABLE_FOREACH (char, note, &copier->notes)
        buffer_printf(&copier->out, "{\"type\":\"note\",\"time\":0,\"message\":%s}\n",
                      (const char *)table_key(note));
}

void copier_done(struct copier *copier)
{
    ARRAY_FOREACH (all, copier->definitions, DEFINITION_KINDS)
        free(all->items);
    buffer_done(&copier->out);
    buffer_done(&copier->texts);
    buffer_done(&copier->line);
    table_done(&copier->notes);
    *copier = (struct copier){0};
}
