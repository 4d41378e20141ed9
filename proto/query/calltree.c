#include "proto/query/calltree.h"

#include <sys/param.h>

/* Stacks are added in stretches, which end at multiples of this depth. Where a whole one leads is
 * remembered, so a deep stack costs only what it does not share. */
#define STRETCH 128
/* About how much memory each takes, with what a view keeps for it. */
#define NODE_COST 64
#define FORK_COST 32
/* Following a stretch takes little memory, but its time is paid for in the same coin. */
#define STRETCH_COST (16 * STRETCH)

/* Where a stretch leads depends on what it was put under, and on where its chain is taken to end.
 */
struct stretch_key {
    const struct stream_stack *holder;
    uint64_t depth;
    uint32_t base;
    uint32_t n_async;
};

static void pay(const struct calltree *tree, size_t size)
{
    allowance_spend(tree->symbols.allowance, ACCOUNT_MEMORY, (double)size);
}

static bool is_call(const struct calltree *tree, uint32_t node, struct call_node call)
{
    return tree->nodes[node].symbol == call.symbol && tree->nodes[node].parent == call.parent;
}

/* Returns the root if there is none. */
static uint32_t find_child(const struct calltree *tree, uint32_t parent, uint32_t symbol)
{
    const struct call_node call = {symbol, parent};
    if (parent + 1 < tree->n_nodes && is_call(tree, parent + 1, call))
        return parent + 1;
    struct slot_search search = slots_search(&call, sizeof(call));
    for (uint32_t node = 0; slots_next(&tree->forks, &search, &node);)
        if (is_call(tree, node, call))
            return node;
    return CALLTREE_ROOT;
}

/* Adds a node for each of SYMBOLS, the first under PARENT and the rest each under the last. */
static uint32_t add_run(struct calltree *tree, uint32_t parent, const uint32_t *symbols,
                        size_t count)
{
    if (tree->n_nodes == 0)
        *ARRAY_PUSH(tree->nodes, tree->n_nodes, tree->nodes_capacity) = (struct call_node){0};
    uint32_t first = tree->n_nodes;
    struct call_node *nodes = ARRAY_RESERVE(tree->nodes, tree->nodes_capacity, first + count);
    for (uint32_t i = 0; i < count; i++)
        nodes[first + i] = (struct call_node){symbols[i], first + i - 1};
    nodes[first].parent = parent;
    tree->n_nodes += count;
    pay(tree, NODE_COST * count);
    if (parent != first - 1) {
        slots_add(&tree->forks, slots_search(&nodes[first], sizeof(*nodes)), first);
        pay(tree, FORK_COST);
    }
    return tree->n_nodes - 1;
}

uint32_t calltree_add_calls(struct calltree *tree, uint32_t parent, const uint32_t *symbols,
                            size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t child = find_child(tree, parent, symbols[i]);
        if (child == CALLTREE_ROOT)
            return add_run(tree, parent, symbols + i, count - i);
        parent = child;
    }
    return parent;
}

static struct stretch_key stretch_key(uint32_t base, const struct stream_stack *stack,
                                      uint32_t depth)
{
    return (struct stretch_key){stack_seek(stack, depth).holder, depth, base, stack->n_async};
}

/* Returns the depth of STACK up to which it is in the tree already, and moves NODE there. */
static uint32_t recall(const struct calltree *tree, const struct stream_stack *stack,
                       uint32_t *node)
{
    for (uint32_t depth = stack->n_frames / STRETCH * STRETCH; depth > stack->n_async;
         depth -= STRETCH) {
        struct stretch_key key = stretch_key(*node, stack, depth);
        const uint32_t *known = TABLE_FIND(&tree->node_by_stretch, key);
        if (known) {
            *node = *known;
            return depth;
        }
    }
    return stack->n_async;
}

static uint32_t add_stack(struct calltree *tree, uint32_t base, const struct stream_stack *stack,
                          enum symbol_kind kind)
{
    uint32_t node = base;
    uint32_t depth = recall(tree, stack, &node);
    while (depth < stack->n_frames && !allowance_is_spent(tree->symbols.allowance)) {
        uint32_t symbols[STRETCH];
        uint32_t floor = depth;
        depth = MIN((floor / STRETCH + 1) * STRETCH, stack->n_frames);
        frame_symbols_of_frames(&tree->symbols, stack_seek(stack, depth), floor, kind, symbols);
        node = calltree_add_calls(tree, node, symbols, depth - floor);
        if (depth % STRETCH != 0)
            continue;
        struct stretch_key key = stretch_key(base, stack, depth);
        *TABLE_INSERT(&tree->node_by_stretch, key, uint32_t, NULL) = node;
        pay(tree, STRETCH_COST);
    }
    return node;
}

static uint32_t add_made_up(struct calltree *tree, uint32_t parent,
                            const struct stream_frame *frame)
{
    uint32_t symbol = frame_symbols_add(&tree->symbols, frame, SYMBOL_MADE_UP);
    return calltree_add_calls(tree, parent, &symbol, 1);
}

uint32_t calltree_add(struct calltree *tree, const struct sample_key *key)
{
    uint32_t node = CALLTREE_ROOT;
    struct path_part parts[PATH_PARTS];
    path_of(key, parts);
    ARRAY_FOREACH (part, parts, PATH_PARTS) {
        if (part->made_up)
            node = add_made_up(tree, node, part->made_up);
        if (part->stack && !allowance_is_spent(tree->symbols.allowance))
            node = add_stack(tree, node, part->stack, part->kind);
    }
    /* With the allowance spent, any node will do, since the result is refused. */
    return node != CALLTREE_ROOT ? node : add_made_up(tree, node, &off_cpu_frame);
}

uint32_t calltree_add_marked(struct calltree *tree, const struct sample_key *key)
{
    uint32_t node = calltree_add(tree, key);
    return key->off_cpu ? add_made_up(tree, node, &off_cpu_frame) : node;
}

struct call_links *calltree_link(const struct calltree *tree, const uint32_t *order, size_t count)
{
    struct call_links *links = xcalloc(tree->n_nodes, sizeof(*links));
    while (count-- > 1) {
        uint32_t node = order ? order[count] : count;
        struct call_links *parent = &links[tree->nodes[node].parent];
        links[node].next_sibling = parent->first_child;
        parent->first_child = node;
    }
    return links;
}

void calltree_done(struct calltree *tree)
{
    free(tree->nodes);
    frame_symbols_done(&tree->symbols);
    slots_done(&tree->forks);
    table_done(&tree->node_by_stretch);
}
