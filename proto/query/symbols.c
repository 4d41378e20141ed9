#include "proto/query/symbols.h"

/* About how much memory each takes, with what a view keeps for it. */
#define FRAME_COST 112
#define SYMBOL_COST 384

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

uint32_t frame_symbols_add_listed(struct frame_symbols *symbols, const struct frame_list *frames,
                                  uint32_t index, enum symbol_kind kind)
{
    ARRAY_RESERVE(symbols->by_index, symbols->index_capacity, index + 1);
    while (symbols->n_indexed <= index)
        symbols->by_index[symbols->n_indexed++] = 0;
    allowance_spend(symbols->allowance, ACCOUNT_MEMORY, FRAME_COST);
    uint32_t symbol = frame_symbols_add(symbols, frames->items[index], kind);
    symbols->by_index[index] = symbol + 1;
    return symbol;
}

void frame_symbols_trace(struct frame_symbols *symbols, const struct sample_key *key,
                         struct symbol_path *path)
{
    struct path_part parts[PATH_PARTS];
    uint32_t *next =
        ARRAY_RESERVE(path->symbols, path->capacity, sample_key_depth(key) + PATH_PARTS);
    path_of(key, parts);
    ARRAY_FOREACH (part, parts, PATH_PARTS) {
        if (part->made_up)
            *next++ = frame_symbols_add(symbols, part->made_up, SYMBOL_MADE_UP);
        const struct stream_stack *stack = part->stack;
        size_t depth = stack ? stack->n_frames - stack->n_async : 0;
        struct stack_cursor at = stack_begin(stack);
        /* Outermost first, so that symbols are numbered in the same order as by a tree. */
        for (size_t i = depth; i-- > 0;)
            next[i] = stack_next_index(&at);
        ARRAY_FOREACH (step, next, depth)
            *step = frame_symbols_of_frame(symbols, stack->frames, *step, part->kind);
        next += depth;
    }
    path->length = next - path->symbols;
}

void frame_symbols_done(struct frame_symbols *symbols)
{
    free(symbols->items);
    free(symbols->by_index);
    table_done(&symbols->by_name);
    buffer_done(&symbols->name);
}
