#include "proto/query/switches.h"

#include <sys/param.h>

/* What is kept for each node of the tree. */
struct rung {
    uint32_t depth;
    uint32_t jump; /* an ancestor, so spaced that any other is a logarithmic number of steps away */
    int64_t ends;  /* of the paths between samples, less two for each that turns here */
};

static struct rung *rungs_new(const struct calltree *tree)
{
    struct rung *rungs = xcalloc(tree->n_nodes, sizeof(*rungs));
    for (size_t node = 1; node < tree->n_nodes; node++) {
        uint32_t parent = tree->nodes[node].parent;
        const struct rung *near = &rungs[parent], *far = &rungs[near->jump];
        bool are_equal = near->depth - far->depth == far->depth - rungs[far->jump].depth;
        rungs[node] = (struct rung){near->depth + 1, are_equal ? far->jump : parent};
    }
    return rungs;
}

static uint32_t common_caller(const struct calltree *tree, const struct rung *rungs, uint32_t left,
                              uint32_t right)
{
    uint32_t *deeper = rungs[left].depth > rungs[right].depth ? &left : &right;
    uint32_t depth = MIN(rungs[left].depth, rungs[right].depth);
    while (rungs[*deeper].depth > depth) {
        uint32_t jump = rungs[*deeper].jump;
        *deeper = rungs[jump].depth >= depth ? jump : tree->nodes[*deeper].parent;
    }
    while (left != right) {
        bool is_short = rungs[left].jump != rungs[right].jump;
        left = is_short ? rungs[left].jump : tree->nodes[left].parent;
        right = is_short ? rungs[right].jump : tree->nodes[right].parent;
    }
    return left;
}

void switches_count(const struct store *store, const struct rows_query *query,
                    switches_consumer *consume, void *user)
{
    struct allowance *allowance = store->profile.allowance;
    CLEANUP(calltree_done)
    struct calltree tree = {{rows_grain(query->by), query->across_modules, allowance}};
    AUTO_FREE uint32_t *leaves = xcalloc(store->profile.buckets.count, sizeof(*leaves));
    FOREACH_BUCKET (bucket, &store->profile.buckets)
        if (filter_accepts_key(&query->filter, &bucket->key))
            leaves[bucket->index] = calltree_add(&tree, &bucket->key);
    if (!tree.nodes)
        return;

    AUTO_FREE struct rung *rungs = rungs_new(&tree);
    CLEANUP(table_done) struct table latest = {0};
    ARRAY_FOREACH (sample, store->timeline, store->n_timed) {
        uint32_t to = leaves[sample->bucket->index];
        if (to == CALLTREE_ROOT)
            continue;
        uint32_t *last = TABLE_INSERT(&latest, sample->bucket->key.thread->tid, uint32_t, NULL);
        rungs[*last].ends++;
        rungs[to].ends++;
        rungs[common_caller(&tree, rungs, *last, to)].ends -= 2;
        *last = to;
    }

    /* A path crosses the call of a node if just one of its ends is at or under that node. */
    AUTO_FREE uint64_t *counts = xcalloc(tree.symbols.count, sizeof(*counts));
    for (size_t node = tree.n_nodes - 1; node != CALLTREE_ROOT; node--) {
        counts[tree.nodes[node].symbol] += rungs[node].ends;
        rungs[tree.nodes[node].parent].ends += rungs[node].ends;
    }
    for (size_t symbol = 0; symbol < tree.symbols.count; symbol++)
        consume(tree.symbols.items[symbol].frame, counts[symbol], user);
}
