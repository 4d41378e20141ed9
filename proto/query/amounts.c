#include "proto/query/amounts.h"

#include "proto/query/place.h"

size_t amounts_frames_past_self(const struct weighing *weighing, const struct sample_key *key)
{
    struct path_part parts[PATH_PARTS];
    if (!weighing->credits_program || !(key->off_cpu || key->measure->is_of_events))
        return 0;
    path_of(key, parts);
    const struct stream_stack *user = parts[0].stack;
    const struct stream_stack *kernel = parts[1].stack;
    if (!user)
        return 0;
    return user->n_frames - place_seek(user).depth + (parts[1].made_up != NULL) +
           (kernel ? kernel->n_frames - kernel->n_async : 0);
}

struct amounts *amounts_weigh_tree(const struct weighing *weighing, struct calltree *tree)
{
    struct amounts *amounts = NULL;
    size_t count = 0;
    size_t capacity = 0;
    FOREACH_BUCKET (bucket, &weighing->profile->buckets) {
        if (!weighing_wants(weighing, bucket))
            continue;
        uint32_t node = calltree_add(tree, &bucket->key);
        while (count <= node)
            *ARRAY_PUSH(amounts, count, capacity) = (struct amounts){0};
        amount_add(&amounts[node].total, amount_of_bucket(bucket));
        size_t n_past = amounts_frames_past_self(weighing, &bucket->key);
        allowance_spend(tree->symbols.allowance, ACCOUNT_STACKS, (double)n_past);
        for (; n_past > 0 && !allowance_is_spent(tree->symbols.allowance); n_past--)
            node = tree->nodes[node].parent;
        amount_add(&amounts[node].self, amount_of_bucket(bucket));
    }
    while (count-- > 1)
        amount_add(&amounts[tree->nodes[count].parent].total, amounts[count].total);
    return amounts;
}
