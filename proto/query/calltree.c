#include "proto/query/calltree.h"

/* Links are remembered only at these depths, since most belong to one stack alone. */
#define REMEMBERED_DEPTHS 16
/* About how much memory each takes, with what a view keeps for it. */
#define ENTRY_COST 112
#define NODE_COST 64
#define SYMBOL_COST 384
/* Following a link takes no memory, but is paid for in the same coin. */
#define LINK_COST 16

static const struct stream_module no_module = {.name = "[none]"};

static const struct stream_frame cut_frames[STACK_END_COUNT] = {
    [STACK_END_DEPTH] = {"[cut: depth]", &no_module},
    [STACK_END_STACK_LIMIT] = {"[cut: stack_limit]", &no_module},
    [STACK_END_NO_UNWIND_INFO] = {"[cut: no_unwind_info]", &no_module},
    [STACK_END_UNREADABLE] = {"[cut: unreadable]", &no_module},
};

static const struct stream_frame no_user_frames[NO_USER_COUNT] = {
    [NO_USER_NONE] = {"[no stack]", &no_module},
    [NO_USER_KERNEL_THREAD] = {"[kernel_thread]", &no_module},
    [NO_USER_EXEC] = {"[exec]", &no_module},
    [NO_USER_EXIT] = {"[exit]", &no_module},
};

static const struct stream_frame off_cpu_frame = {"[off-cpu]", &no_module};

/* Where a link leads depends on what it was put under, and on where its chain is taken to end. */
struct link_key {
    const struct stream_link *link;
    uint32_t base;
    uint32_t n_async;
};

static void append_field(struct buffer *name, const char *text)
{
    buffer_append_string(name, text ?: "");
    buffer_append_char(name, '\0');
}

static void describe(struct calltree *tree, const struct stream_frame *frame)
{
    enum calltree_grain grain = tree->grain;
    struct buffer *name = &tree->name;
    buffer_clear(name);
    if (grain == CALLTREE_MODULE || !tree->across_modules)
        append_field(name, frame->module->name);
    if (grain >= CALLTREE_FUNCTION)
        append_field(name, frame->function);
    if (grain >= CALLTREE_LINE) {
        append_field(name, frame->file);
        buffer_append(name, &frame->line, sizeof(frame->line));
    }
    if (grain >= CALLTREE_ADDRESS) {
        append_field(name, frame->module->path);
        append_field(name, frame->module->build_id);
        buffer_append(name, &frame->address, sizeof(frame->address));
        buffer_append_char(name, (char)frame->inlined);
    }
}

static void pay(const struct calltree *tree, size_t size)
{
    allowance_spend(tree->allowance, ACCOUNT_MEMORY, (double)size);
}

static void pay_for_symbol(const struct calltree *tree, const struct stream_frame *frame)
{
    pay(tree, SYMBOL_COST);
    allowance_keep_text(tree->allowance, frame->function);
    allowance_keep_text(tree->allowance, frame->file);
    allowance_keep_text(tree->allowance, frame->module->name);
    if (tree->grain >= CALLTREE_ADDRESS) {
        allowance_keep_text(tree->allowance, frame->module->path);
        allowance_keep_text(tree->allowance, frame->module->build_id);
    }
}

static uint32_t add_symbol(struct calltree *tree, const struct stream_frame *frame,
                           enum symbol_kind kind)
{
    bool created = false;
    uint32_t *remembered = TABLE_INSERT(&tree->symbol_by_frame, frame, uint32_t, &created);
    if (!created)
        return *remembered;
    pay(tree, ENTRY_COST);
    describe(tree, frame);
    uint32_t *symbol = table_insert(&tree->symbol_by_name, tree->name.data, tree->name.length,
                                    sizeof(*symbol), &created);
    if (created) {
        pay_for_symbol(tree, frame);
        *symbol = tree->n_symbols;
        *ARRAY_PUSH(tree->symbols, tree->n_symbols, tree->symbols_capacity) =
            (struct symbol){frame, kind};
    }
    return *remembered = *symbol;
}

/* Most nodes have one child, so a parent's newest is found without the table. */
static uint32_t add_call(struct calltree *tree, uint32_t parent, const struct stream_frame *frame,
                         enum symbol_kind kind)
{
    uint32_t newest = tree->nodes[parent].first_child;
    if (newest != CALLTREE_ROOT && calltree_symbol(tree, newest)->frame == frame)
        return newest;
    uint32_t symbol = add_symbol(tree, frame, kind);
    if (newest != CALLTREE_ROOT) {
        if (tree->nodes[newest].symbol == symbol)
            return newest;
        uint32_t key[] = {parent, symbol};
        const uint32_t *known = TABLE_FIND(&tree->node_by_call, key);
        if (known)
            return *known;
        key[1] = tree->nodes[newest].symbol;
        *TABLE_INSERT(&tree->node_by_call, key, uint32_t, NULL) = newest;
        pay(tree, ENTRY_COST);
    }
    pay(tree, NODE_COST);
    *ARRAY_PUSH(tree->nodes, tree->n_nodes, tree->nodes_capacity) =
        (struct call_node){symbol, parent, .next_sibling = newest};
    return tree->nodes[parent].first_child = tree->n_nodes - 1;
}

/* Walks outwards only as far as the first link whose node is remembered. An async chain is no
 * caller of the frames before it, and is left out. */
static uint32_t add_stack(struct calltree *tree, uint32_t base, const struct stream_stack *stack,
                          enum symbol_kind kind)
{
    if (allowance_is_spent(tree->allowance))
        return base;
    if (stack->end != STACK_END_ROOT)
        base = add_call(tree, base, &cut_frames[stack->end], SYMBOL_MADE_UP);
    struct link_key key = {stack->leaf, base, stack->n_async};
    uint32_t node = base;
    size_t n_new = 0;
    size_t depth = stack->n_frames - stack->n_async;
    for (; depth > 0; depth--, key.link = key.link->caller) {
        const uint32_t *known =
            depth % REMEMBERED_DEPTHS == 0 ? TABLE_FIND(&tree->node_by_link, key) : NULL;
        if (known) {
            node = *known;
            break;
        }
        *ARRAY_PUSH(tree->path, n_new, tree->path_capacity) = key.link;
    }
    pay(tree, LINK_COST * n_new);
    while (n_new > 0 && !allowance_is_spent(tree->allowance)) {
        key.link = tree->path[--n_new];
        node = add_call(tree, node, key.link->frame, kind);
        if (++depth % REMEMBERED_DEPTHS != 0)
            continue;
        *TABLE_INSERT(&tree->node_by_link, key, uint32_t, NULL) = node;
        pay(tree, ENTRY_COST);
    }
    return node;
}

uint32_t calltree_add(struct calltree *tree, const struct sample_key *key)
{
    if (tree->n_nodes == 0)
        *ARRAY_PUSH(tree->nodes, tree->n_nodes, tree->nodes_capacity) = (struct call_node){0};
    uint32_t node = CALLTREE_ROOT;
    if (key->ustack)
        node = add_stack(tree, node, key->ustack, SYMBOL_USER);
    else if (key->no_user != NO_USER_NONE)
        node = add_call(tree, node, &no_user_frames[key->no_user], SYMBOL_MADE_UP);
    if (key->kstack)
        node = add_stack(tree, node, key->kstack, SYMBOL_KERNEL);
    if (node == CALLTREE_ROOT)
        node = add_call(tree, node, &no_user_frames[NO_USER_NONE], SYMBOL_MADE_UP);
    return node;
}

uint32_t calltree_add_marked(struct calltree *tree, const struct sample_key *key)
{
    uint32_t node = calltree_add(tree, key);
    return key->off_cpu ? add_call(tree, node, &off_cpu_frame, SYMBOL_MADE_UP) : node;
}

uint64_t *calltree_spelled_lengths(const struct calltree *tree, const struct buffer *texts)
{
    uint64_t *lengths = xcalloc(tree->n_nodes, sizeof(*lengths));
    for (size_t node = CALLTREE_ROOT + 1; node < tree->n_nodes; node++)
        lengths[node] = lengths[tree->nodes[node].parent] + texts[tree->nodes[node].symbol].length;
    return lengths;
}

void calltree_done(struct calltree *tree)
{
    free(tree->nodes);
    free(tree->symbols);
    free(tree->path);
    table_done(&tree->symbol_by_name);
    table_done(&tree->symbol_by_frame);
    table_done(&tree->node_by_call);
    table_done(&tree->node_by_link);
    buffer_done(&tree->name);
}
