#include "proto/query/calltree.h"

/* Links are remembered only at these depths, since most belong to one stack alone. */
#define REMEMBERED_DEPTHS 16
/* About how much memory each takes, with what a view keeps for it. */
#define ENTRY_COST 112
#define NODE_COST 64
/* Following a link takes no memory, but is paid for in the same coin. */
#define LINK_COST 16

/* Where a link leads depends on what it was put under, and on where its chain is taken to end. */
struct link_key {
    const struct stream_stack *holder;
    uint64_t depth;
    uint32_t base;
    uint32_t n_async;
};

static void pay(const struct calltree *tree, size_t size)
{
    allowance_spend(tree->symbols.allowance, ACCOUNT_MEMORY, (double)size);
}

/* Most nodes have one child, so a parent's newest is found without the table. */
uint32_t calltree_add_call(struct calltree *tree, uint32_t parent, uint32_t symbol)
{
    if (tree->n_nodes == 0)
        *ARRAY_PUSH(tree->nodes, tree->n_nodes, tree->nodes_capacity) = (struct call_node){0};
    uint32_t newest = tree->nodes[parent].first_child;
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

/* Walks outwards only as far as the first link whose node is remembered. */
static uint32_t add_stack(struct calltree *tree, uint32_t base, const struct stream_stack *stack,
                          enum symbol_kind kind)
{
    uint32_t node = base;
    size_t n_new = 0;
    for (struct stack_cursor at = stack_begin(stack); at.depth > stack->n_async;
         stack_next_index(&at)) {
        struct link_key key = {at.holder, at.depth, base, stack->n_async};
        const uint32_t *known =
            at.depth % REMEMBERED_DEPTHS == 0 ? TABLE_FIND(&tree->node_by_link, key) : NULL;
        if (known) {
            node = *known;
            break;
        }
        *ARRAY_PUSH(tree->path, n_new, tree->path_capacity) = at;
    }
    pay(tree, LINK_COST * n_new);
    while (n_new > 0 && !allowance_is_spent(tree->symbols.allowance)) {
        struct stack_cursor at = tree->path[--n_new];
        struct link_key key = {at.holder, at.depth, base, stack->n_async};
        node = calltree_add_call(
            tree, node,
            frame_symbols_of_frame(&tree->symbols, stack->frames, stack_next_index(&at), kind));
        if (key.depth % REMEMBERED_DEPTHS != 0)
            continue;
        *TABLE_INSERT(&tree->node_by_link, key, uint32_t, NULL) = node;
        pay(tree, ENTRY_COST);
    }
    return node;
}

static uint32_t add_made_up(struct calltree *tree, uint32_t parent,
                            const struct stream_frame *frame)
{
    return calltree_add_call(tree, parent,
                             frame_symbols_add(&tree->symbols, frame, SYMBOL_MADE_UP));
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
    frame_symbols_done(&tree->symbols);
    free(tree->path);
    table_done(&tree->node_by_call);
    table_done(&tree->node_by_link);
}
