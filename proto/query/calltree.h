/* Stacks merged into a tree, with the outermost caller nearest the root and the kernel's frames
 * above the user's. The work is linear in the stream, however many frames the stacks share. */
#pragma once

#include "proto/query/symbols.h"

#define CALLTREE_ROOT 0

/* A node's parent comes before it. No node has the root as a child or sibling, so 0 means none. */
struct call_node {
    uint32_t symbol;
    uint32_t parent;
    uint32_t first_child;
    uint32_t next_sibling;
};

/* Set what the symbols need, and leave the rest zeroed. Once their allowance is spent, stacks are
 * left out. */
struct calltree {
    struct frame_symbols symbols;
    struct call_node *nodes; /* the root has no symbol */
    size_t n_nodes, nodes_capacity;

    /* Private. */
    struct table node_by_call;
    struct table node_by_link;
    struct stack_cursor *path;
    size_t path_capacity;
};

/* Returns the node of the innermost frame, which is never the root. */
uint32_t calltree_add(struct calltree *tree, const struct sample_key *key);
/* The same, with a last frame "[off-cpu]" on such a sample, for formats that have only stacks. */
uint32_t calltree_add_marked(struct calltree *tree, const struct sample_key *key);
/* Returns the child of PARENT for SYMBOL, adding one if there is none. */
uint32_t calltree_add_call(struct calltree *tree, uint32_t parent, uint32_t symbol);

/* For each node, the length of the TEXTS, by symbol, from the root to it. The caller frees it. */
uint64_t *calltree_spelled_lengths(const struct calltree *tree, const struct buffer *texts);

static inline const struct frame_symbol *calltree_symbol(const struct calltree *tree, uint32_t node)
{
    return &tree->symbols.items[tree->nodes[node].symbol];
}

void calltree_done(struct calltree *tree);
