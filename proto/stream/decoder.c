#include "proto/stream/decoder.h"

#include "proto/names.h"

#include <assert.h>
#include <inttypes.h>
#include <obstack.h>

#define obstack_chunk_alloc xmalloc
#define obstack_chunk_free free

const char *const record_type_names[RECORD_UNKNOWN] = {
    [RECORD_SESSION] = "session", [RECORD_SAMPLE] = "sample", [RECORD_EVENT] = "event",
    [RECORD_STALL] = "stall",     [RECORD_LOST] = "lost",     [RECORD_NOTE] = "note",
    [RECORD_SUMMARY] = "summary", [RECORD_MODULE] = "module", [RECORD_FRAME] = "frame",
    [RECORD_STACK] = "stack",     [RECORD_THREAD] = "thread", [RECORD_RENAME] = "rename",
    [RECORD_FORGET] = "forget",
};

struct definitions {
    void **by_id;
    size_t count;
    size_t capacity;
};

struct decoder {
    enum decoder_memory memory;
    struct obstack arena;
    struct table strings;
    struct buffer scratch;
    struct definitions modules;
    struct definitions frames;
    struct definitions stacks;
    struct definitions threads;
    bool has_session;
    uint64_t generation;   /* how many `forget` records there were */
    struct table *renames; /* struct rename_key: the record's text; may be null */
};

struct rename_key {
    uint64_t generation;
    uint64_t frame;
};

struct decoder *decoder_new(enum decoder_memory memory)
{
    struct decoder *decoder = xcalloc(1, sizeof(*decoder));
    decoder->memory = memory;
    obstack_init(&decoder->arena);
    return decoder;
}

void decoder_free(struct decoder *decoder)
{
    if (!decoder)
        return;
    obstack_free(&decoder->arena, NULL);
    table_done(&decoder->strings);
    buffer_done(&decoder->scratch);
    free(decoder->modules.by_id);
    free(decoder->frames.by_id);
    free(decoder->stacks.by_id);
    free(decoder->threads.by_id);
    free(decoder);
}

void decoder_share_renames(struct decoder *decoder, struct table *renames)
{
    decoder->renames = renames;
}

/* The C library's macro aligns a pointer by adding to null. */
__attribute__((no_sanitize("pointer-overflow"))) static void *allocate(struct decoder *decoder,
                                                                       size_t size)
{
    void *memory = obstack_alloc(&decoder->arena, size);
    assert(memory);
    return memset(memory, 0, size);
}

static const char *keep_string(struct decoder *decoder, struct span value)
{
    const char *text = span_string(value, &decoder->scratch);
    return text ? table_intern(&decoder->strings, text, decoder->scratch.length) : NULL;
}

static void *look_up(const struct definitions *definitions, struct span id)
{
    uint64_t number = span_uint(id);
    return number < definitions->count ? definitions->by_id[number] : NULL;
}

static int define(struct definitions *definitions, struct span json, void *value,
                  struct error *error)
{
    uint64_t id = span_uint(span_member(json, "id"));
    if (id == 0 || id > STREAM_ID_MAX)
        return error_set(error, ERROR_INVALID_CONFIG, "a definition needs an id from 1 to %u",
                         STREAM_ID_MAX);
    while (definitions->count <= id)
        *ARRAY_PUSH(definitions->by_id, definitions->count, definitions->capacity) = NULL;
    definitions->by_id[id] = value;
    return 0;
}

static int undefined(const char *kind, struct span id, struct error *error)
{
    return error_set(error, ERROR_INVALID_CONFIG, "%s %" PRIu64 " is used before it is defined",
                     kind, span_uint(id));
}

static size_t find_name(struct span value, const char *const *names, size_t n_names)
{
    size_t index = 0;
    while (index < n_names && !(names[index] && span_is(value, names[index])))
        index++;
    return index;
}

static int define_module(struct decoder *decoder, struct span json, struct error *error)
{
    struct stream_module *module = allocate(decoder, sizeof(*module));
    module->name = keep_string(decoder, span_member(json, "name")) ?: "[unknown]";
    module->path = keep_string(decoder, span_member(json, "path"));
    module->build_id = keep_string(decoder, span_member(json, "build_id"));
    return define(&decoder->modules, json, module, error);
}

static void take_new_name(struct decoder *decoder, struct stream_frame *frame, struct span rename)
{
    frame->function = keep_string(decoder, span_member(rename, "function")) ?: frame->function;
    frame->file = keep_string(decoder, span_member(rename, "file")) ?: frame->file;
    frame->line = (uint32_t)span_uint(span_member(rename, "line")) ?: frame->line;
}

static void foresee_rename(struct decoder *decoder, struct stream_frame *frame, struct span json)
{
    struct rename_key key = {decoder->generation, span_uint(span_member(json, "id"))};
    const char *rename = TABLE_FIND(decoder->renames, key);
    if (rename)
        take_new_name(decoder, frame, (struct span){rename, strlen(rename)});
}

static void remember_rename(struct decoder *decoder, struct span id, struct span json)
{
    struct rename_key key = {decoder->generation, span_uint(id)};
    void *earlier = TABLE_FIND(decoder->renames, key);
    if (earlier)
        table_remove(decoder->renames, earlier);
    memcpy(table_insert(decoder->renames, &key, sizeof(key), json.length + 1, NULL), json.text,
           json.length);
}

static int define_frame(struct decoder *decoder, struct span json, struct error *error)
{
    struct stream_frame *frame = allocate(decoder, sizeof(*frame));
    struct span module = {0};
    struct span key;
    struct span value;
    for (struct span_cursor cursor = span_enter(json); span_next_member(&cursor, &key, &value);) {
        if (span_is(key, "function"))
            frame->function = keep_string(decoder, value);
        else if (span_is(key, "module"))
            module = value;
        else if (span_is(key, "file"))
            frame->file = keep_string(decoder, value);
        else if (span_is(key, "line"))
            frame->line = (uint32_t)span_uint(value);
        else if (span_is(key, "inlined"))
            frame->inlined = span_starts_with(value, 't');
        else if (span_is(key, "address")) {
            frame->address = span_uint(value);
            frame->has_address = true;
        }
    }
    frame->function = frame->function ?: "[unknown]";
    if (decoder->renames)
        foresee_rename(decoder, frame, json);
    frame->module = look_up(&decoder->modules, module);
    if (!frame->module)
        return undefined("module", module, error);
    return define(&decoder->frames, json, frame, error);
}

/* Starts STACK with the outer frames that it shares with an earlier one. */
static int inherit_frames(const struct decoder *decoder, struct span json,
                          struct stream_stack *stack, struct error *error)
{
    struct span base_id = span_member(json, "base");
    if (!base_id.text)
        return 0;
    const struct stream_stack *base = decoder_stack(decoder, base_id);
    if (!base)
        return undefined("stack", base_id, error);
    uint64_t shared = span_uint(span_member(json, "shared"));
    if (shared > base->n_frames)
        return error_set(error, ERROR_INVALID_CONFIG, "a stack shares more than its base has");
    stack->leaf = base->leaf;
    for (stack->n_frames = base->n_frames; stack->n_frames > shared; stack->n_frames--)
        stack->leaf = stack->leaf->caller;
    return 0;
}

static int add_frames(struct decoder *decoder, struct span ids, struct stream_stack *stack,
                      struct error *error)
{
    const struct stream_link *outer = stack->leaf;
    const struct stream_link **next = &stack->leaf;
    struct span id;
    for (struct span_cursor cursor = span_enter(ids); span_next_element(&cursor, &id);) {
        if (++stack->n_frames > STREAM_STACK_FRAMES_MAX)
            return error_set(error, ERROR_LIMIT_EXCEEDED, "a stack has more than %u frames",
                             STREAM_STACK_FRAMES_MAX);
        struct stream_link *link = allocate(decoder, sizeof(*link));
        link->frame = look_up(&decoder->frames, id);
        if (!link->frame)
            return undefined("frame", id, error);
        link->caller = outer;
        *next = link;
        next = &link->caller;
    }
    return 0;
}

static int define_stack(struct decoder *decoder, struct span json, struct error *error)
{
    struct stream_stack *stack = allocate(decoder, sizeof(*stack));
    if (inherit_frames(decoder, json, stack, error) < 0 ||
        add_frames(decoder, span_member(json, "frames"), stack, error) < 0)
        return error_code(error);

    struct span flag;
    struct span_cursor flags = span_enter(span_member(json, "flags"));
    while (span_next_element(&flags, &flag))
        stack->flags |= 1U << find_name(flag, stack_flag_names, STACK_FLAG_BITS);
    size_t end = find_name(span_member(json, "end"), stack_end_names, STACK_END_COUNT);
    stack->end = end < STACK_END_COUNT ? end : STACK_END_UNREADABLE;
    if (stack->flags & STACK_HAS_ASYNC) {
        stack->async_index = (uint32_t)span_uint(span_member(json, "async_index"));
        stack->n_async = (uint32_t)span_uint(span_member(json, "async_length"));
    }
    if ((uint64_t)stack->async_index + stack->n_async > stack->n_frames)
        return error_set(error, ERROR_INVALID_CONFIG, "an async chain is longer than its stack");
    return define(&decoder->stacks, json, stack, error);
}

static int define_thread(struct decoder *decoder, struct span json, struct error *error)
{
    struct stream_thread *thread = allocate(decoder, sizeof(*thread));
    thread->pid = (uint32_t)span_uint(span_member(json, "pid"));
    thread->tid = (uint32_t)span_uint(span_member(json, "tid"));
    thread->comm = keep_string(decoder, span_member(json, "comm")) ?: "";
    return define(&decoder->threads, json, thread, error);
}

static int rename_frame(struct decoder *decoder, struct span json, struct error *error)
{
    struct span id = span_member(json, "frame");
    struct stream_frame *frame = look_up(&decoder->frames, id);
    if (!frame)
        return undefined("frame", id, error);
    take_new_name(decoder, frame, json);
    if (decoder->renames)
        remember_rename(decoder, id, json);
    return 0;
}

static void forget(struct decoder *decoder)
{
    decoder->generation++;
    decoder->modules.count = 0;
    decoder->frames.count = 0;
    decoder->stacks.count = 0;
    decoder->threads.count = 0;
    if (decoder->memory == DECODER_FORGET) {
        table_done(&decoder->strings);
        obstack_free(&decoder->arena, NULL);
        obstack_init(&decoder->arena);
    }
}

static int check_session(struct decoder *decoder, struct span json, struct error *error)
{
    uint64_t format = span_uint(span_member(json, "format"));
    if (format > STREAM_FORMAT)
        return error_set(error, ERROR_UNSUPPORTED,
                         "this is format %" PRIu64 ", and this kperfctl reads up to format %d; "
                         "upgrade kperfd to open it",
                         format, STREAM_FORMAT);
    decoder->has_session = true;
    return 0;
}

static int read_members(const struct decoder *decoder, struct stream_record *record,
                        struct error *error)
{
    struct span key;
    struct span value;
    struct span_cursor cursor = span_enter(record->json);
    while (span_next_member(&cursor, &key, &value)) {
        if (span_is(key, "time")) {
            record->time = span_uint(value);
        } else if (span_is(key, "weight")) {
            record->weight = span_uint(value);
        } else if (span_is(key, "trigger")) {
            record->trigger = find_name(value, trigger_names, TRIGGER_COUNT);
        } else if (span_is(key, "who")) {
            record->thread = decoder_thread(decoder, value);
            if (!record->thread)
                return undefined("thread", value, error);
        } else if (span_is(key, "ustack") || span_is(key, "kstack")) {
            const struct stream_stack *stack = decoder_stack(decoder, value);
            if (!stack && span_starts_with(value, '{'))
                return error_set(error, ERROR_INVALID_CONFIG,
                                 "this is the resolved form that `dump --json` prints, which "
                                 "cannot be read back; give the recording itself");
            if (!stack)
                return undefined("stack", value, error);
            *(key.text[1] == 'u' ? &record->ustack : &record->kstack) = stack;
        }
    }
    return 1;
}

enum record_type record_type_of(struct span line)
{
    return find_name(span_member(line, "type"), record_type_names, RECORD_UNKNOWN);
}

int decoder_feed(struct decoder *decoder, struct span line, struct stream_record *record,
                 struct error *error)
{
    if (!span_starts_with(line, '{') || !span_is_valid(line))
        return error_set(error, ERROR_INVALID_CONFIG, "this is not a JSON object");
    *record = (struct stream_record){
        .type = record_type_of(line), .json = line, .trigger = TRIGGER_COUNT};
    if (record->type == RECORD_SESSION && check_session(decoder, line, error) < 0)
        return error_code(error);
    if (!decoder->has_session)
        return error_set(error, ERROR_INVALID_CONFIG, "the first record is not a session record");

    switch (record->type) {
    case RECORD_MODULE:
        return define_module(decoder, line, error);
    case RECORD_FRAME:
        return define_frame(decoder, line, error);
    case RECORD_STACK:
        return define_stack(decoder, line, error);
    case RECORD_THREAD:
        return define_thread(decoder, line, error);
    case RECORD_RENAME:
        return rename_frame(decoder, line, error);
    case RECORD_FORGET:
        forget(decoder);
        return 1;
    case RECORD_UNKNOWN:
        return 0;
    default:
        return read_members(decoder, record, error);
    }
}

const struct stream_thread *decoder_thread(const struct decoder *decoder, struct span id)
{
    return look_up(&decoder->threads, id);
}

const struct stream_stack *decoder_stack(const struct decoder *decoder, struct span id)
{
    return look_up(&decoder->stacks, id);
}
