#include "daemon/worker/publish/encoder.h"

#include "proto/query/stream/resolve.h"

#include <sys/param.h>

static bool set_has(const struct buffer *set, uint32_t id)
{
    return id / 8 < set->length && (set->data[id / 8] >> id % 8 & 1);
}

/* Returns whether ID was new. */
static bool set_add(struct buffer *set, uint32_t id)
{
    if (set_has(set, id))
        return false;
    while (set->length <= id / 8)
        buffer_append_char(set, 0);
    ((unsigned char *)set->data)[id / 8] |= 1U << id % 8;
    return true;
}

void encoder_open_line(struct buffer *out, enum record_type type)
{
    json_open(out, NULL, '{');
    json_put_string(out, "type", record_type_names[type]);
}

void encoder_close_line(struct buffer *out)
{
    buffer_append_string(out, "}\n");
}

static void open_definition(struct buffer *out, enum record_type type, uint32_t id)
{
    encoder_open_line(out, type);
    json_put_uint(out, "id", id);
}

static void define_module(struct encoder *encoder, const struct known_module *known,
                          struct buffer *out)
{
    if (!set_add(&encoder->modules, known->id))
        return;
    open_definition(out, RECORD_MODULE, known->id);
    json_put_string(out, "name", known->module.name);
    json_put_string(out, "path", known->module.path);
    json_put_string(out, "build_id", known->module.build_id);
    encoder_close_line(out);
}

static void define_frame(struct encoder *encoder, uint32_t id, struct buffer *out)
{
    set_add(&encoder->frames, id);
    const struct stream_frame *frame = &dictionary_frame(encoder->dictionary, id)->frame;
    const struct known_module *module = (const struct known_module *)frame->module;
    define_module(encoder, module, out);
    open_definition(out, RECORD_FRAME, id);
    json_put_uint(out, "module", module->id);
    resolve_put_frame_source(out, frame);
    encoder_close_line(out);
}

static void put_frame_ids(const struct dictionary *dictionary, const struct stream_stack *stack,
                          uint32_t n_shared, struct buffer *out)
{
    json_put_key(out, "frames");
    char *first = buffer_reserve(out, (size_t)(stack->n_frames - n_shared + 1) * NUMERAL_SIZE);
    char *next = first;
    for (struct stack_cursor at = stack_begin(stack); at.depth > n_shared;) {
        const struct known_frame *frame = dictionary_frame(dictionary, stack_next_index(&at));
        memcpy(next, frame->numeral, NUMERAL_SIZE);
        next += frame->numeral_length;
    }
    *first = '['; /* in place of the first comma, if there is one */
    out->length += MAX(next - first, 1);
    json_close(out, ']');
}

/* Gives up once OUT is longer than END. */
static bool define_stack(struct encoder *encoder, uint32_t id, size_t end, struct buffer *out)
{
    if (set_has(&encoder->stacks, id))
        return true;
    const struct known_stack *known = &encoder->dictionary->stacks.items[id];
    uint32_t n_shared = set_has(&encoder->stacks, known->base) ? known->stack->n_shared : 0;
    for (struct stack_cursor at = stack_begin(known->stack); at.depth > n_shared;) {
        uint32_t frame = stack_next_index(&at);
        if (set_has(&encoder->frames, frame))
            continue;
        if (out->length > end)
            return false;
        define_frame(encoder, frame, out);
    }
    open_definition(out, RECORD_STACK, id);
    resolve_put_stack_state(out, known->stack);
    if (n_shared > 0) {
        json_put_uint(out, "base", known->base);
        json_put_uint(out, "shared", n_shared);
    }
    put_frame_ids(encoder->dictionary, known->stack, n_shared, out);
    encoder_close_line(out);
    set_add(&encoder->stacks, id);
    return true;
}

static void define_thread(struct encoder *encoder, uint32_t id, struct buffer *out)
{
    if (!set_add(&encoder->threads, id))
        return;
    open_definition(out, RECORD_THREAD, id);
    const struct stream_thread *thread = encoder->dictionary->threads[id];
    resolve_put_thread(out, thread);
    if (thread->tid != thread->pid)
        json_put_string(out, "process", thread->process);
    encoder_close_line(out);
}

static bool is_symbol(const struct entry_hole *hole)
{
    return hole->kind == HOLE_SYMBOL || hole->kind == HOLE_SYMBOL_OFFSET;
}

void encoder_forget(struct encoder *encoder, struct buffer *out)
{
    if (encoder->dictionary && !encoder->resolved) {
        encoder_open_line(out, RECORD_FORGET);
        encoder_close_line(out);
    }
    encoder_done(encoder);
}

static bool define_holes(struct encoder *encoder, const struct entry *entry, size_t room,
                         struct buffer *out)
{
    size_t end = out->length + MIN(room, SIZE_MAX - out->length);
    ARRAY_FOREACH (hole, entry->holes, entry->n_holes) {
        if (hole->kind == HOLE_THREAD)
            define_thread(encoder, hole->id, out);
        else if (!is_symbol(hole) && !define_stack(encoder, hole->id, end, out))
            return false;
    }
    return true;
}

static void fill_hole(const struct encoder *encoder, const struct entry *entry,
                      const struct entry_hole *hole, struct buffer *out)
{
    if (is_symbol(hole))
        json_put_string(out, NULL, hole->symbol);
    else if (!encoder->resolved)
        json_put_uint(out, hole->kind == HOLE_THREAD ? "who" : NULL, hole->id);
    else if (hole->kind == HOLE_THREAD)
        resolve_put_thread(out, entry->dictionary->threads[hole->id]);
    else
        resolve_put_stack(out, entry->dictionary->stacks.items[hole->id].stack, NULL);
}

static size_t measure_resolved_stack(const struct dictionary *dictionary, uint32_t id)
{
    size_t length = 0;
    for (struct stack_cursor at = stack_begin(dictionary->stacks.items[id].stack); at.depth > 0;)
        length += dictionary_frame(dictionary, stack_next_index(&at))->json_length + 1;
    return length;
}

size_t encoder_measure(const struct encoder *encoder, const struct entry *entry)
{
    size_t length = entry->text_length;
    ARRAY_FOREACH (hole, entry->holes, entry->n_holes) {
        if (hole->kind == HOLE_THREAD || is_symbol(hole))
            continue;
        if (entry->dictionary->stacks.items[hole->id].stack->n_frames > STREAM_STACK_FRAMES_MAX)
            return SIZE_MAX;
        if (encoder->resolved)
            length += measure_resolved_stack(entry->dictionary, hole->id);
    }
    return length;
}

bool encoder_put_entry(struct encoder *encoder, const struct entry *entry, size_t room,
                       struct buffer *out)
{
    encoder->dictionary = encoder->dictionary ?: dictionary_ref(entry->dictionary);
    if (!encoder->resolved && !define_holes(encoder, entry, room, out))
        return false;
    size_t at = 0;
    ARRAY_FOREACH (hole, entry->holes, entry->n_holes) {
        buffer_append(out, entry->text + at, hole->offset - at);
        fill_hole(encoder, entry, hole, out);
        at = hole->offset + strlen(hole_placeholder(hole->kind));
    }
    buffer_append(out, entry->text + at, entry->text_length - at);
    buffer_append_char(out, '\n');
    return true;
}

bool encoder_may_know(const struct encoder *encoder, const struct dictionary *dictionary,
                      uint32_t frame)
{
    return encoder->dictionary == dictionary &&
           (encoder->resolved || set_has(&encoder->frames, frame));
}

/* Generated code has one module's name, and perhaps one address, in every process. */
static void put_location(const struct dictionary *dictionary, const struct stream_frame *frame,
                         struct buffer *out)
{
    uint32_t pid = ((const struct known_module *)frame->module)->held->pid;
    const uint32_t *visible = pid != 0 ? TABLE_FIND(&dictionary->visible_pids, pid) : NULL;
    json_put_string(out, "module", frame->module->name);
    json_put_hex(out, "address", frame->address);
    if (visible)
        json_put_uint(out, "pid", *visible);
}

void encoder_put_rename(const struct encoder *encoder, uint32_t frame, struct buffer *out)
{
    const struct stream_frame *renamed = &dictionary_frame(encoder->dictionary, frame)->frame;
    encoder_open_line(out, RECORD_RENAME);
    if (encoder->resolved) {
        put_location(encoder->dictionary, renamed, out);
    } else {
        json_put_uint(out, "frame", frame);
    }
    resolve_put_function(out, renamed);
    json_put_string(out, "file", renamed->file);
    if (renamed->line > 0)
        json_put_uint(out, "line", renamed->line);
    encoder_close_line(out);
}

void encoder_done(struct encoder *encoder)
{
    dictionary_unref(TAKE(encoder->dictionary));
    buffer_done(&encoder->modules);
    buffer_done(&encoder->frames);
    buffer_done(&encoder->stacks);
    buffer_done(&encoder->threads);
}
