#include "proto/query/stream/decoder.h"

#include "proto/query/stream/ids.h"
#include "proto/query/stream/members.h"
#include "proto/query/stream/values.h"
#include "proto/wire/names.h"

#include <assert.h>
#include <inttypes.h>
#include <obstack.h>

#define ARENA_CHUNK_BYTES (64 * KIB)
/* About what an entry of a table takes, beside its key. */
#define ENTRY_COST 96

struct decoder {
    enum decoder_memory memory;
    struct allowance *allowance;
    struct obstack arena;
    struct table strings;
    struct table process_names; /* by pid */
    struct buffer scratch;
    struct frame_list frame_list;
    struct ids modules;
    struct ids frames;
    struct ids stacks;
    struct ids threads;
    bool has_session;
    uint64_t generation;   /* how often the ids have been freed */
    struct table *renames; /* struct rename_key: the record's text; may be null */
    struct namesakes own_namesakes;
    struct namesakes *namesakes; /* those, unless they are shared */
    int side;
    enum frames_shown shown; /* the sieve is told only once a frame of a language has come */
    bool has_language;
    struct sieve *sieve; /* a cache, so a constant decoder may fill it */
};

struct rename_key {
    uint64_t generation;
    uint64_t frame;
};

static void init_arena(struct decoder *decoder)
{
    obstack_specify_allocation(&decoder->arena, ARENA_CHUNK_BYTES, sizeof(uint64_t), xmalloc, free);
}

struct decoder *decoder_new(enum decoder_memory memory)
{
    struct decoder *decoder = xcalloc(1, sizeof(*decoder));
    decoder->memory = memory;
    decoder->namesakes = &decoder->own_namesakes;
    decoder->sieve = xcalloc(1, sizeof(*decoder->sieve));
    init_arena(decoder);
    return decoder;
}

static void free_ids(struct decoder *decoder)
{
    decoder->generation++;
    ids_done(&decoder->modules);
    ids_done(&decoder->frames);
    ids_done(&decoder->stacks);
    ids_done(&decoder->threads);
}

void decoder_free(struct decoder *decoder)
{
    if (!decoder)
        return;
    obstack_free(&decoder->arena, NULL);
    table_done(&decoder->strings);
    table_done(&decoder->process_names);
    buffer_done(&decoder->scratch);
    free_ids(decoder);
    namesakes_done(&decoder->own_namesakes);
    sieve_done(decoder->sieve);
    free(decoder->sieve);
    free(decoder->frame_list.items);
    free(decoder);
}

void decoder_limit(struct decoder *decoder, struct allowance *allowance)
{
    decoder->allowance = allowance;
}

struct allowance *decoder_allowance(const struct decoder *decoder)
{
    return decoder->allowance;
}

void decoder_share_renames(struct decoder *decoder, struct table *renames)
{
    decoder->renames = renames;
}

void decoder_show_frames(struct decoder *decoder, struct frame_choice choice)
{
    decoder->shown = choice.shown;
    decoder->sieve->choice.hides_inlined = choice.hides_inlined;
}

const struct frame_list *decoder_frames(const struct decoder *decoder)
{
    return &decoder->frame_list;
}

bool decoder_has_language(const struct decoder *decoder)
{
    return decoder->has_language;
}

void decoder_span_modules(struct decoder *decoder)
{
    decoder->namesakes->spans_modules = true;
}

void decoder_share_namesakes(struct decoder *decoder, struct namesakes *namesakes, int side)
{
    decoder->namesakes = namesakes;
    decoder->side = side;
}

/* The C library's macro aligns a pointer by adding to null. */
__attribute__((no_sanitize("pointer-overflow"))) static void *allocate(struct decoder *decoder,
                                                                       size_t size)
{
    void *memory = obstack_alloc(&decoder->arena, size);
    assert(memory);
    allowance_spend(decoder->allowance, ACCOUNT_MEMORY, (double)size);
    return memset(memory, 0, size);
}

static const char *keep_string(struct decoder *decoder, struct span value, size_t max)
{
    const char *text = members_read_name(value, max, decoder->allowance, &decoder->scratch);
    if (!text)
        return NULL;
    bool created = false;
    size_t length = decoder->scratch.length;
    if (decoder->allowance && value.length > max)
        allowance_refund_cut(decoder->allowance, value.length - max);
    text = table_key(table_insert(&decoder->strings, text, length, 0, &created));
    if (created)
        allowance_spend(decoder->allowance, ACCOUNT_MEMORY, (double)(ENTRY_COST + length));
    return text;
}

static void *look_up(const struct ids *ids, struct span id)
{
    return ids_find(ids, span_uint(id));
}

static int define(struct ids *ids, struct span json, void *value, struct error *error)
{
    uint64_t id = span_uint(span_member(json, "id"));
    if (id == 0 || id > STREAM_ID_MAX)
        return error_set(error, ERROR_INVALID_CONFIG, "a definition needs an id from 1 to %u",
                         STREAM_ID_MAX);
    if (ids_find(ids, id))
        return error_set(error, ERROR_INVALID_CONFIG,
                         "%s %" PRIu64 " is defined twice; an id is free again only after `forget`",
                         record_type_names[record_type_of(json)], id);
    ids_add(ids, id, value);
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
    module->name = keep_string(decoder, span_member(json, "name"), STREAM_LABEL_MAX) ?: "[unknown]";
    module->path = keep_string(decoder, span_member(json, "path"), STREAM_PATH_MAX);
    module->build_id = keep_string(decoder, span_member(json, "build_id"), STREAM_LABEL_MAX);
    return define(&decoder->modules, json, module, error);
}

static void take_new_name(struct decoder *decoder, struct stream_frame *frame, struct span rename)
{
    frame->function = keep_string(decoder, span_member(rename, "function"), STREAM_FUNCTION_MAX)
                          ?: frame->function;
    frame->suffix = keep_string(decoder, span_member(rename, "suffix"), STREAM_PATH_MAX);
    frame->defined_in = keep_string(decoder, span_member(rename, "defined_in"), STREAM_PATH_MAX);
    frame->file = keep_string(decoder, span_member(rename, "file"), STREAM_PATH_MAX) ?: frame->file;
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
    allowance_spend(decoder->allowance, ACCOUNT_MEMORY, (double)(ENTRY_COST + json.length));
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
            frame->function = keep_string(decoder, value, STREAM_FUNCTION_MAX);
        else if (span_is(key, "suffix"))
            frame->suffix = keep_string(decoder, value, STREAM_PATH_MAX);
        else if (span_is(key, "defined_in"))
            frame->defined_in = keep_string(decoder, value, STREAM_PATH_MAX);
        else if (span_is(key, "module"))
            module = value;
        else if (span_is(key, "file"))
            frame->file = keep_string(decoder, value, STREAM_PATH_MAX);
        else if (span_is(key, "line"))
            frame->line = (uint32_t)span_uint(value);
        else if (span_is(key, "inlined"))
            frame->inlined = span_starts_with(value, 't');
        else if (span_is(key, "runtime"))
            frame->language = find_name(value, language_names, LANGUAGE_COUNT) % LANGUAGE_COUNT;
        else if (span_is(key, "machinery"))
            frame->is_machinery = span_starts_with(value, 't');
        else if (span_is(key, "address")) {
            frame->address = span_uint(value);
            frame->has_address = true;
        }
    }
    frame->function = frame->function ?: "[unknown]";
    if (frame->language != LANGUAGE_NONE) {
        decoder->has_language = true;
        decoder->sieve->choice.shown = decoder->shown;
    }
    if (decoder->renames)
        foresee_rename(decoder, frame, json);
    frame->module = look_up(&decoder->modules, module);
    if (!frame->module)
        return undefined("module", module, error);
    namesakes_add(decoder->namesakes, decoder->side, frame, decoder->allowance);
    struct frame_list *list = &decoder->frame_list;
    frame->index = list->count;
    *ARRAY_PUSH(list->items, list->count, list->capacity) = frame;
    return define(&decoder->frames, json, frame, error);
}

/* Finds the earlier stack, if any, whose outermost *SHARED frames follow those of JSON. */
static int find_base(const struct decoder *decoder, struct span json, struct span id,
                     const struct stream_stack **base, uint32_t *shared, struct error *error)
{
    if (!id.text)
        return 0;
    *base = look_up(&decoder->stacks, id);
    if (!*base)
        return undefined("stack", id, error);
    *shared = (uint32_t)span_uint(span_member(json, "shared"));
    if (*shared > (*base)->n_frames)
        return error_set(error, ERROR_INVALID_CONFIG, "a stack shares more than its base has");
    return 0;
}

/* Leaves them in the scratch buffer, as indexes. */
static int read_frames(struct decoder *decoder, struct span ids, uint32_t shared,
                       struct error *error)
{
    struct span id;
    buffer_clear(&decoder->scratch);
    for (struct span_cursor cursor = span_enter(ids); span_next_element(&cursor, &id);) {
        if (++shared > STREAM_STACK_FRAMES_MAX)
            return error_set(error, ERROR_LIMIT_EXCEEDED, "a stack has more than %u frames",
                             STREAM_STACK_FRAMES_MAX);
        const struct stream_frame *frame = look_up(&decoder->frames, id);
        if (!frame)
            return undefined("frame", id, error);
        buffer_append(&decoder->scratch, &frame->index, sizeof(frame->index));
    }
    return 0;
}

static int define_stack(struct decoder *decoder, struct span json,
                        const struct span common[COMMON_COUNT], struct error *error)
{
    const struct stream_stack *base = NULL;
    uint32_t shared = 0;
    if (find_base(decoder, json, common[COMMON_BASE], &base, &shared, error) < 0 ||
        read_frames(decoder, span_member_to_end(json, "frames"), shared, error) < 0)
        return error_code(error);
    struct buffer *own = &decoder->scratch;
    struct stream_stack *stack = allocate(decoder, sizeof(*stack) + own->length);
    memcpy(stack->own, buffer_string(own), own->length);
    stack_attach(stack, &decoder->frame_list, own->length / sizeof(*stack->own), base, shared);

    struct span flag;
    struct span_cursor flags = span_enter(common[COMMON_FLAGS]);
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

struct process_name {
    const char *latest; /* of its main thread; null until that has come */
    struct early_thread {
        struct stream_thread *thread;
        struct early_thread *next;
    } * early;
};

/* A recording that does not give it has the name that the main thread last had. A thread that comes
 * before that one stands for its process until then. */
static void name_process(struct decoder *decoder, struct stream_thread *thread, struct span given)
{
    thread->process = keep_string(decoder, given, STREAM_LABEL_MAX);
    if (thread->process)
        return;
    struct process_name *name =
        TABLE_INSERT(&decoder->process_names, thread->pid, struct process_name, NULL);
    if (thread->tid == thread->pid)
        name->latest = thread->comm;
    thread->process = name->latest ?: name->early ? name->early->thread->process : thread->comm;
    for (; name->latest && name->early; name->early = name->early->next)
        name->early->thread->process = name->latest;
    if (!name->latest) {
        struct early_thread *early = allocate(decoder, sizeof(*early));
        *early = (struct early_thread){thread, name->early};
        name->early = early;
    }
}

static int define_thread(struct decoder *decoder, struct span json, struct error *error)
{
    struct stream_thread *thread = allocate(decoder, sizeof(*thread));
    thread->pid = (uint32_t)span_uint(span_member(json, "pid"));
    thread->tid = (uint32_t)span_uint(span_member(json, "tid"));
    thread->comm = keep_string(decoder, span_member(json, "comm"), STREAM_LABEL_MAX) ?: "";
    name_process(decoder, thread, span_member(json, "process"));
    allowance_keep_text(decoder->allowance, thread->comm);
    return define(&decoder->threads, json, thread, error);
}

static int rename_frame(struct decoder *decoder, struct span json, struct error *error)
{
    struct span id = span_member(json, "frame");
    struct stream_frame *frame = look_up(&decoder->frames, id);
    if (!frame)
        return undefined("frame", id, error);
    take_new_name(decoder, frame, json);
    namesakes_add(decoder->namesakes, decoder->side, frame, decoder->allowance);
    if (decoder->renames)
        remember_rename(decoder, id, json);
    return 0;
}

static void forget(struct decoder *decoder)
{
    free_ids(decoder);
    if (decoder->memory == DECODER_FORGET) {
        decoder->frame_list.count = 0;
        namesakes_done(&decoder->own_namesakes);
        sieve_done(decoder->sieve);
        table_done(&decoder->strings);
        table_done(&decoder->process_names);
        obstack_free(&decoder->arena, NULL);
        init_arena(decoder);
    }
}

static int check_format(struct span json, struct error *error)
{
    uint64_t format = span_uint(span_member(json, "format"));
    if (format > STREAM_FORMAT)
        return error_set(error, ERROR_UNSUPPORTED,
                         "this is format %" PRIu64 ", and this kperfctl reads up to format %d; "
                         "upgrade kperfd to open it",
                         format, STREAM_FORMAT);
    return 0;
}

static int read_stack(const struct decoder *decoder, struct span id,
                      const struct stream_stack **stack, struct error *error)
{
    if (span_starts_with(id, '{'))
        return error_set(error, ERROR_INVALID_CONFIG,
                         "this is the resolved form that `dump --json` prints, which "
                         "cannot be read back; give the recording itself");
    *stack = id.text ? decoder_stack(decoder, id) : NULL;
    return id.text && !*stack ? undefined("stack", id, error) : 0;
}

static struct record_party read_party(const struct decoder *decoder, struct span object)
{
    return (struct record_party){decoder_thread(decoder, span_member(object, "who")),
                                 decoder_stack(decoder, span_member(object, "ustack"))};
}

static int read_members(const struct decoder *decoder, const struct span common[COMMON_COUNT],
                        struct stream_record *record, struct error *error)
{
    record->time = span_uint(common[COMMON_TIME]);
    record->weight = span_uint(common[COMMON_WEIGHT]);
    if (common[COMMON_TRIGGER].text)
        record->trigger = find_name(common[COMMON_TRIGGER], trigger_names, TRIGGER_COUNT);
    record->whole_ustack = look_up(&decoder->stacks, common[COMMON_USTACK]);
    if (record->type == RECORD_STALL) {
        record->waker = read_party(decoder, span_member(record->json, "waker"));
        record->hog = read_party(decoder, span_member(record->json, "hog"));
    }
    record->thread = decoder_thread(decoder, common[COMMON_WHO]);
    if (common[COMMON_WHO].text && !record->thread)
        return undefined("thread", common[COMMON_WHO], error);
    return read_stack(decoder, common[COMMON_USTACK], &record->ustack, error) ?: read_stack(decoder, common[COMMON_KSTACK], &record->kstack, error) ?: 1;
}

enum record_type record_type_of(struct span line)
{
    return find_name(span_member(line, "type"), record_type_names, RECORD_UNKNOWN);
}

int decoder_feed(struct decoder *decoder, struct span line, struct stream_record *record,
                 struct error *error)
{
    *record = (struct stream_record){
        .type = record_type_of(line), .json = line, .trigger = TRIGGER_COUNT};
    /* A newer format may have other values, so it is recognised first. */
    struct span common[COMMON_COUNT] = {0};
    if ((record->type == RECORD_SESSION && check_format(line, error) < 0) ||
        values_check(record->type, line, common, error) < 0)
        return error_code(error);
    if (record->type == RECORD_SESSION) {
        decoder->has_session = true;
        free_ids(decoder);
    }
    if (!decoder->has_session)
        return error_set(error, ERROR_INVALID_CONFIG, "the first record is not a session record");

    switch (record->type) {
    case RECORD_MODULE:
        return define_module(decoder, line, error);
    case RECORD_FRAME:
        return define_frame(decoder, line, error);
    case RECORD_STACK:
        return define_stack(decoder, line, common, error);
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
        return read_members(decoder, common, record, error);
    }
}

const struct stream_thread *decoder_thread(const struct decoder *decoder, struct span id)
{
    return look_up(&decoder->threads, id);
}

const struct stream_stack *decoder_stack(const struct decoder *decoder, struct span id)
{
    return sieve_apply(decoder->sieve, look_up(&decoder->stacks, id), decoder->allowance);
}
