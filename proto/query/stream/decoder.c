#include "proto/query/stream/decoder.h"

#include "proto/query/stream/ids.h"
#include "proto/query/stream/members.h"
#include "proto/query/stream/values.h"
#include "proto/wire/names.h"

#include <assert.h>
#include <inttypes.h>
#include <obstack.h>

#define ARENA_CHUNK_BYTES (64 * KIB)

struct decoder {
    enum decoder_memory memory;
    struct allowance *allowance;
    struct obstack arena;
    struct table strings;
    struct table process_names; /* by pid */
    struct buffer scratch;
    struct values values; /* of the latest line */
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
    struct span_numbers *frames = &decoder->values.frames;
    ARRAY_RESERVE(frames->items, frames->capacity, STREAM_STACK_FRAMES_MAX);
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
    free(decoder->values.frames.items);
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
        allowance_spend(decoder->allowance, ACCOUNT_MEMORY,
                        (double)(ALLOWANCE_ENTRY_COST + length));
    return text;
}

static void *look_up(const struct ids *ids, struct span id)
{
    return ids_find(ids, span_uint(id));
}

static int define(const struct decoder *decoder, struct ids *ids, struct span json, void *value,
                  struct error *error)
{
    uint64_t id = values_number(&decoder->values, KNOWN_ID);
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

static int undefined(const char *kind, uint64_t id, struct error *error)
{
    return error_set(error, ERROR_INVALID_CONFIG, "%s %" PRIu64 " is used before it is defined",
                     kind, id);
}

static size_t find_name(struct span value, const char *const *names, size_t n_names)
{
    for (size_t index = 0; index < n_names && value.length > 1; index++)
        if (names[index] && names[index][0] == value.text[1] && span_is(value, names[index]))
            return index;
    return n_names;
}

static int define_module(struct decoder *decoder, struct span json, struct error *error)
{
    struct stream_module *module = allocate(decoder, sizeof(*module));
    module->name = keep_string(decoder, span_member(json, "name"), STREAM_LABEL_MAX) ?: "[unknown]";
    module->path = keep_string(decoder, span_member(json, "path"), STREAM_PATH_MAX);
    module->build_id = keep_string(decoder, span_member(json, "build_id"), STREAM_LABEL_MAX);
    return define(decoder, &decoder->modules, json, module, error);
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

static void foresee_rename(struct decoder *decoder, struct stream_frame *frame)
{
    struct rename_key key = {decoder->generation, values_number(&decoder->values, KNOWN_ID)};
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
    allowance_spend(decoder->allowance, ACCOUNT_MEMORY,
                    (double)(ALLOWANCE_ENTRY_COST + json.length));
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
        foresee_rename(decoder, frame);
    frame->module = look_up(&decoder->modules, module);
    if (!frame->module)
        return undefined("module", span_uint(module), error);
    namesakes_add(decoder->namesakes, decoder->side, frame, decoder->allowance);
    struct frame_list *list = &decoder->frame_list;
    frame->index = list->count;
    *ARRAY_PUSH(list->items, list->count, list->capacity) = frame;
    return define(decoder, &decoder->frames, json, frame, error);
}

/* Finds the earlier stack, if any, whose outermost *SHARED frames follow those of this line. */
static int find_base(const struct decoder *decoder, const struct stream_stack **base,
                     uint32_t *shared, struct error *error)
{
    if (!values_have(&decoder->values, KNOWN_BASE))
        return 0;
    uint64_t id = values_number(&decoder->values, KNOWN_BASE);
    *base = ids_find(&decoder->stacks, id);
    if (!*base)
        return undefined("stack", id, error);
    *shared = (uint32_t)values_number(&decoder->values, KNOWN_SHARED);
    if (*shared > (*base)->n_frames)
        return error_set(error, ERROR_INVALID_CONFIG, "a stack shares more than its base has");
    return 0;
}

/* Replaces the id of each frame of this line with its index. */
static int find_frames(struct decoder *decoder, uint32_t shared, struct error *error)
{
    const struct span_numbers own = decoder->values.frames;
    const struct ids frames = decoder->frames;
    if (own.count + shared > STREAM_STACK_FRAMES_MAX)
        return error_set(error, ERROR_LIMIT_EXCEEDED, "a stack has more than %u frames",
                         STREAM_STACK_FRAMES_MAX);
    ARRAY_FOREACH (id, own.items, own.count) {
        const struct stream_frame *frame = ids_find(&frames, *id);
        if (!frame)
            return undefined("frame", *id, error);
        *id = frame->index;
    }
    return 0;
}

static int define_stack(struct decoder *decoder, struct span json, struct error *error)
{
    const struct values *values = &decoder->values;
    const struct stream_stack *base = NULL;
    uint32_t shared = 0;
    if (find_base(decoder, &base, &shared, error) < 0 || find_frames(decoder, shared, error) < 0)
        return error_code(error);
    struct stream_stack *stack =
        allocate(decoder, stack_size(&decoder->frame_list, values->frames.count));
    stack_attach(stack, &decoder->frame_list, values->frames.count, base, shared);
    stack_fill(stack, values->frames.items);

    struct span flag;
    struct span_cursor flags = span_enter(values_text(values, KNOWN_FLAGS));
    while (span_next_element(&flags, &flag))
        stack->flags |= 1U << find_name(flag, stack_flag_names, STACK_FLAG_BITS);
    size_t end = find_name(values_text(values, KNOWN_END), stack_end_names, STACK_END_COUNT);
    stack->end = end < STACK_END_COUNT ? end : STACK_END_UNREADABLE;
    if (stack->flags & STACK_HAS_ASYNC) {
        stack->async_index = (uint32_t)span_uint(span_member(json, "async_index"));
        stack->n_async = (uint32_t)span_uint(span_member(json, "async_length"));
    }
    if ((uint64_t)stack->async_index + stack->n_async > stack->n_frames)
        return error_set(error, ERROR_INVALID_CONFIG, "an async chain is longer than its stack");
    return define(decoder, &decoder->stacks, json, stack, error);
}

struct process_name {
    const char *latest; /* of its main thread; null until that has come */
    struct early_thread {
        struct stream_thread *thread;
        struct early_thread *next;
    } * early;
    const char *shown;   /* for its latest thread */
    uint64_t generation; /* in which that was defined */
    uint32_t tenant;
};

/* A recording that does not give it has the name that the main thread last had. A thread that comes
 * before that one stands for its process until then. */
static void name_process(struct decoder *decoder, struct stream_thread *thread,
                         struct process_name *name)
{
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

/* In a long recording a pid is used again. A new name after `forget` is taken for that; had the
 * same process been renamed just then, both rows would still be true. */
static void find_tenant(const struct decoder *decoder, struct stream_thread *thread,
                        struct process_name *name)
{
    name->tenant +=
        name->shown && name->generation != decoder->generation && name->shown != thread->process;
    name->shown = thread->process;
    name->generation = decoder->generation;
    thread->tenant = name->tenant;
}

static int define_thread(struct decoder *decoder, struct span json, struct error *error)
{
    struct stream_thread *thread = allocate(decoder, sizeof(*thread));
    thread->pid = (uint32_t)span_uint(span_member(json, "pid"));
    thread->tid = (uint32_t)span_uint(span_member(json, "tid"));
    thread->comm = keep_string(decoder, span_member(json, "comm"), STREAM_LABEL_MAX) ?: "";
    thread->process = keep_string(decoder, span_member(json, "process"), STREAM_LABEL_MAX);
    struct process_name *name =
        TABLE_INSERT(&decoder->process_names, thread->pid, struct process_name, NULL);
    if (!thread->process)
        name_process(decoder, thread, name);
    find_tenant(decoder, thread, name);
    allowance_keep_text(decoder->allowance, thread->comm);
    return define(decoder, &decoder->threads, json, thread, error);
}

static int rename_frame(struct decoder *decoder, struct span json, struct error *error)
{
    struct span id = span_member(json, "frame");
    struct stream_frame *frame = look_up(&decoder->frames, id);
    if (!frame)
        return undefined("frame", span_uint(id), error);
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

static int read_stack(const struct decoder *decoder, enum known_member member,
                      const struct stream_stack **whole, const struct stream_stack **shown,
                      struct error *error)
{
    if (!values_have(&decoder->values, member))
        return 0;
    if (span_starts_with(values_text(&decoder->values, member), '{'))
        return error_set(error, ERROR_INVALID_CONFIG,
                         "this is the resolved form that `dump --json` prints, which "
                         "cannot be read back; give the recording itself");
    uint64_t id = values_number(&decoder->values, member);
    *whole = ids_find(&decoder->stacks, id);
    *shown = sieve_apply(decoder->sieve, *whole, decoder->allowance);
    return *whole ? 0 : undefined("stack", id, error);
}

static struct record_party read_party(const struct decoder *decoder, struct span object)
{
    return (struct record_party){decoder_thread(decoder, span_member(object, "who")),
                                 decoder_stack(decoder, span_member(object, "ustack"))};
}

static int read_members(const struct decoder *decoder, struct stream_record *record,
                        struct error *error)
{
    const struct values *values = &decoder->values;
    record->time = values_number(values, KNOWN_TIME);
    record->weight = values_number(values, KNOWN_WEIGHT);
    record->lacks_details = !values_have(values, KNOWN_SAMPLE_DETAIL);
    if (values_have(values, KNOWN_TRIGGER))
        record->trigger =
            find_name(values_text(values, KNOWN_TRIGGER), trigger_names, TRIGGER_COUNT);
    if (record->type == RECORD_STALL) {
        record->waker = read_party(decoder, span_member(record->json, "waker"));
        record->hog = read_party(decoder, span_member(record->json, "hog"));
    }
    record->thread = ids_find(&decoder->threads, values_number(values, KNOWN_WHO));
    if (values_have(values, KNOWN_WHO) && !record->thread)
        return undefined("thread", values_number(values, KNOWN_WHO), error);
    const struct stream_stack *whole_kstack = NULL;
    if (read_stack(decoder, KNOWN_USTACK, &record->whole_ustack, &record->ustack, error) < 0 ||
        read_stack(decoder, KNOWN_KSTACK, &whole_kstack, &record->kstack, error) < 0)
        return error_code(error);
    return 1;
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
    if ((record->type == RECORD_SESSION && check_format(line, error) < 0) ||
        values_check(record->type, line, &decoder->values, error) < 0)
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
    return sieve_apply(decoder->sieve, look_up(&decoder->stacks, id), decoder->allowance);
}
