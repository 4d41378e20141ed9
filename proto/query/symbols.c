#include "proto/query/symbols.h"

#include <sys/param.h>

/* About how much memory each takes, with what a view keeps for it. */
#define FRAME_COST 112
#define SYMBOL_COST 384
/* Marks a frame's index where its symbol will be. */
#define UNREAD (1U << 31)

static const struct stream_module no_module = {.name = "[none]"};

static const struct stream_frame cut_frames[STACK_END_COUNT] = {
    [STACK_END_DEPTH] = {"[cut: depth]", .module = &no_module},
    [STACK_END_STACK_LIMIT] = {"[cut: stack_limit]", .module = &no_module},
    [STACK_END_NO_UNWIND_INFO] = {"[cut: no_unwind_info]", .module = &no_module},
    [STACK_END_UNREADABLE] = {"[cut: unreadable]", .module = &no_module},
};

static const struct stream_frame no_user_frames[NO_USER_COUNT] = {
    [NO_USER_NONE] = {"[no stack]", .module = &no_module},
    [NO_USER_KERNEL_THREAD] = {"[kernel_thread]", .module = &no_module},
    [NO_USER_EXEC] = {"[exec]", .module = &no_module},
    [NO_USER_EXIT] = {"[exit]", .module = &no_module},
};

const struct stream_frame off_cpu_frame = {"[off-cpu]", .module = &no_module};

static struct path_part part_of(const struct stream_stack *stack, enum symbol_kind kind)
{
    bool is_cut = stack && stack->end != STACK_END_ROOT;
    bool has_frames = stack && stack->n_frames > stack->n_async;
    return (struct path_part){is_cut ? &cut_frames[stack->end] : NULL, has_frames ? stack : NULL,
                              kind};
}

void path_of(const struct sample_key *key, struct path_part parts[PATH_PARTS])
{
    parts[0] = part_of(key->ustack, SYMBOL_USER);
    parts[1] = part_of(key->kstack, SYMBOL_KERNEL);
    if (!key->ustack && key->no_user != NO_USER_NONE)
        parts[0].made_up = &no_user_frames[key->no_user];
    if (!parts[0].made_up && !parts[0].stack && !parts[1].made_up && !parts[1].stack)
        parts[0].made_up = &no_user_frames[NO_USER_NONE];
}

static void append_field(struct buffer *name, const char *text)
{
    buffer_append_string(name, text ?: "");
    buffer_append_char(name, '\0');
}

static void describe(struct frame_symbols *symbols, const struct stream_frame *frame)
{
    enum grain grain = symbols->grain;
    struct buffer *name = &symbols->name;
    buffer_clear(name);
    if (symbols->homes) {
        const char *home = homes_find_line(symbols->homes, frame);
        append_field(name, home);
        buffer_append_uint(name, home ? frame->line : 0);
        return;
    }
    if (grain == GRAIN_MODULE || !symbols->across_modules)
        append_field(name, frame->module->name);
    if (grain >= GRAIN_FUNCTION)
        append_field(name, frame_label(frame));
    if (grain >= GRAIN_LINE) {
        append_field(name, frame->file);
        buffer_append(name, &frame->line, sizeof(frame->line));
    }
    if (grain >= GRAIN_ADDRESS) {
        append_field(name, frame->module->path);
        append_field(name, frame->module->build_id);
        buffer_append(name, &frame->address, sizeof(frame->address));
        buffer_append_char(name, (char)frame->inlined);
    }
}

static void pay_for_symbol(const struct frame_symbols *symbols, const struct stream_frame *frame)
{
    allowance_spend(symbols->allowance, ACCOUNT_MEMORY, SYMBOL_COST);
    allowance_keep_text(symbols->allowance, frame_label(frame));
    allowance_keep_text(symbols->allowance, frame->file);
    allowance_keep_text(symbols->allowance, frame->module->name);
    if (symbols->grain >= GRAIN_ADDRESS) {
        allowance_keep_text(symbols->allowance, frame->module->path);
        allowance_keep_text(symbols->allowance, frame->module->build_id);
    }
}

uint32_t frame_symbols_add(struct frame_symbols *symbols, const struct stream_frame *frame,
                           enum symbol_kind kind)
{
    bool created = false;
    describe(symbols, frame);
    uint32_t *symbol = table_insert(&symbols->by_name, symbols->name.data, symbols->name.length,
                                    sizeof(*symbol), &created);
    if (created) {
        pay_for_symbol(symbols, frame);
        *symbol = symbols->count;
        *ARRAY_PUSH(symbols->items, symbols->count, symbols->capacity) =
            (struct frame_symbol){frame, kind};
    }
    return *symbol;
}

static uint32_t read_frame(struct frame_symbols *symbols, const struct frame_list *frames,
                           uint32_t index, enum symbol_kind kind)
{
    if (symbols->by_index[index] & UNREAD) {
        allowance_spend(symbols->allowance, ACCOUNT_MEMORY, FRAME_COST);
        symbols->by_index[index] = frame_symbols_add(symbols, frames->items[index], kind);
    }
    return symbols->by_index[index];
}

void frame_symbols_of_frames(struct frame_symbols *symbols, struct stack_cursor at, uint32_t floor,
                             enum symbol_kind kind, uint32_t *path)
{
    const struct frame_list *frames = at.holder->frames;
    for (uint32_t index = symbols->n_indexed; index < frames->count; index++)
        *ARRAY_PUSH(symbols->by_index, symbols->n_indexed, symbols->index_capacity) =
            index | UNREAD;
    if (!(stack_map(at, floor, symbols->by_index, path) & UNREAD))
        return;
    ARRAY_FOREACH (step, path, at.depth - floor)
        if (*step & UNREAD)
            *step = read_frame(symbols, frames, *step & ~UNREAD, kind);
}

/* Sets PATH to those frames of PARTS that have at least FROM callers and fewer than TO. */
static void trace_parts(struct frame_symbols *symbols, const struct path_part *parts,
                        size_t n_parts, size_t from, size_t to, struct symbol_path *path)
{
    size_t depth = 0;
    path->length = 0;
    ARRAY_FOREACH (part, parts, n_parts) {
        if (part->made_up && depth >= from && depth < to)
            *ARRAY_PUSH(path->symbols, path->length, path->capacity) =
                frame_symbols_add(symbols, part->made_up, SYMBOL_MADE_UP);
        size_t start = depth + (part->made_up != NULL);
        const struct stream_stack *stack = part->stack;
        depth = start + (stack ? stack->n_frames - stack->n_async : 0);
        if (!stack || MAX(start, from) >= MIN(depth, to))
            continue;
        uint32_t floor = stack->n_async + MAX(start, from) - start;
        struct stack_cursor at = stack_seek(stack, stack->n_async + MIN(depth, to) - start);
        ARRAY_RESERVE(path->symbols, path->capacity, path->length + at.depth - floor);
        frame_symbols_of_frames(symbols, at, floor, part->kind, path->symbols + path->length);
        path->length += at.depth - floor;
    }
}

void frame_symbols_trace(struct frame_symbols *symbols, const struct sample_key *key,
                         struct symbol_path *path)
{
    struct path_part parts[PATH_PARTS];
    path_of(key, parts);
    trace_parts(symbols, parts, PATH_PARTS, 0, SIZE_MAX, path);
}

void frame_symbols_trace_marked(struct frame_symbols *symbols, const struct sample_key *key,
                                size_t from, size_t to, struct symbol_path *path)
{
    struct path_part parts[PATH_PARTS + 1];
    path_of(key, parts);
    parts[PATH_PARTS] = (struct path_part){key->off_cpu ? &off_cpu_frame : NULL};
    trace_parts(symbols, parts, PATH_PARTS + 1, from, to, path);
}

void frame_symbols_done(struct frame_symbols *symbols)
{
    free(symbols->items);
    free(symbols->by_index);
    table_done(&symbols->by_name);
    buffer_done(&symbols->name);
}
