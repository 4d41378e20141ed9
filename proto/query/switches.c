#include "proto/query/switches.h"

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

    AUTO_FREE uint64_t *counts = xcalloc(tree.symbols.count, sizeof(*counts));
    CLEANUP(table_done) struct table latest = {0};
    ARRAY_FOREACH (sample, store->timeline, store->n_timed) {
        uint32_t to = leaves[sample->bucket->index];
        if (to == CALLTREE_ROOT)
            continue;
        uint32_t *last = TABLE_INSERT(&latest, sample->bucket->key.thread->tid, uint32_t, NULL);
        uint32_t from = *last;
        *last = to;
        /* A parent's number is below its children's. */
        while (from != to && allowance_spend(allowance, ACCOUNT_STACKS, 1)) {
            uint32_t *deeper = from > to ? &from : &to;
            counts[tree.nodes[*deeper].symbol]++;
            *deeper = tree.nodes[*deeper].parent;
        }
    }
    for (size_t symbol = 0; symbol < tree.symbols.count; symbol++)
        consume(tree.symbols.items[symbol].frame, counts[symbol], user);
}
