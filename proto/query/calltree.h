/* Stacks merged into a tree, with the outermost caller nearest the root and the kernel's frames
 * above the user's. Made-up frames in brackets say why a stack was cut or is missing.
 *
 * Frames merge by name, so add stacks only after the last `rename`. The work is linear in the
 * stream, however many frames the stacks share. */
#pragma once

#include "proto/query/profile.h"

#define CALLTREE_ROOT 0

/* What two frames must have in common to be one symbol. */
enum calltree_grain {
    CALLTREE_MODULE,
    CALLTREE_FUNCTION,
    CALLTREE_LINE,
    CALLTREE_ADDRESS,
};

enum symbol_kind {
    SYMBOL_USER,
    SYMBOL_KERNEL,
    SYMBOL_MADE_UP,
};

struct symbol {
    const struct stream_frame *frame; /* the first of those that it stands for */
    enum symbol_kind kind;
};

/* A node's parent comes before it. No node has the root as a child or sibling, so 0 means none. */
struct call_node {
    uint32_t symbol;
    uint32_t parent;
    uint32_t first_child;
    uint32_t next_sibling;
};

/* Set the first three members, and leave the rest zeroed. */
struct calltree {
    enum calltree_grain grain;
    bool across_modules;         /* a function is one symbol in all modules, as in two builds */
    struct allowance *allowance; /* may be null; once it is spent, stacks are left out */

    struct call_node *nodes; /* the root has no symbol */
    size_t n_nodes, nodes_capacity;
    struct symbol *symbols;
    size_t n_symbols, symbols_capacity;

    /* Private. */
    struct table symbol_by_name;
    struct table symbol_by_frame;
    struct table node_by_call;
    struct table node_by_link;
    struct buffer name;
    const struct stream_link **path;
    size_t path_capacity;
};

/* Returns the node of the innermost frame, which is never the root. */
uint32_t calltree_add(struct calltree *tree, const struct sample_key *key);
/* The same, with a last frame "[off-cpu]" on such a sample, for formats that have only stacks. */
uint32_t calltree_add_marked(struct calltree *tree, const struct sample_key *key);

/* For each node, the length of the TEXTS, by symbol, from the root to it. The caller frees it. */
uint64_t *calltree_spelled_lengths(const struct calltree *tree, const struct buffer *texts);

static inline const struct symbol *calltree_symbol(const struct calltree *tree, uint32_t node)
{
    return &tree->symbols[tree->nodes[node].symbol];
}

void calltree_done(struct calltree *tree);
#define AUTO_CALLTREE CLEANUP(calltree_done)
