/* Stacks merged into a tree, with the outermost caller nearest the root and the kernel's frames
 * above the user's. The work is linear in the stream, however many frames the stacks share. */
#pragma once

#include "proto/base/slots.h"
#include "proto/query/symbols.h"

#define CALLTREE_ROOT 0

/* A node's parent comes before it. The nodes that one stack adds are a run, in which each is the
 * parent of the next, so most need no more than this to be found. */
struct call_node {
    uint32_t symbol;
    uint32_t parent;
};

/* Set what the symbols need, and leave the rest zeroed. Once their allowance is spent, stacks are
 * left out. */
struct calltree {
    struct frame_symbols symbols;
    struct call_node *nodes; /* the root has no symbol */
    size_t n_nodes, nodes_capacity;

    /* Private. */
    struct slots forks; /* the nodes that do not come straight after their parent */
    struct table node_by_stretch;
};

/* Returns the node of the innermost frame, which is never the root. */
uint32_t calltree_add(struct calltree *tree, const struct sample_key *key);
/* The same, with a last frame "[off-cpu]" on such a sample, for formats that have only stacks. */
uint32_t calltree_add_marked(struct calltree *tree, const struct sample_key *key);
/* Follows a call of each of SYMBOLS from PARENT, adding the nodes that it lacks; returns the last.
 */
uint32_t calltree_add_calls(struct calltree *tree, uint32_t parent, const uint32_t *symbols,
                            size_t count);

/* No node has the root as a child or sibling, so 0 means none. */
struct call_links {
    uint32_t first_child;
    uint32_t next_sibling;
};

/* Links the first COUNT nodes of ORDER, which starts with the root; null is that of their numbers.
 * The caller frees the result, which is by node. */
struct call_links *calltree_link(const struct calltree *tree, const uint32_t *order, size_t count);

static inline const struct frame_symbol *calltree_symbol(const struct calltree *tree, uint32_t node)
{
    return &tree->symbols.items[tree->nodes[node].symbol];
}

void calltree_done(struct calltree *tree);
