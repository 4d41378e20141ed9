#include "proto/query/calls.h"

struct walk {
    struct frame_symbols lines;
    struct frame_symbols functions;
    struct symbol_path path;
    struct line_facts {
        uint32_t function;
        bool is_chosen;
    } * facts; /* by line */
    size_t n_facts, facts_capacity;
};

static void learn_lines(struct walk *walk, calls_chooser *chooses, const void *user)
{
    while (walk->n_facts < walk->lines.count) {
        size_t index = walk->n_facts;
        const struct stream_frame *frame = walk->lines.items[index].frame;
        *ARRAY_PUSH(walk->facts, walk->n_facts, walk->facts_capacity) = (struct line_facts){
            frame_symbols_add(&walk->functions, frame, walk->lines.items[index].kind),
            chooses(frame, user)};
    }
}

static void add_call(const struct walk *walk, struct call_list *list, uint32_t other, uint32_t site,
                     const struct bucket *bucket)
{
    bool created = false;
    size_t *index = TABLE_INSERT(&list->by_function, walk->facts[other].function, size_t, &created);
    if (created) {
        *index = list->count;
        *ARRAY_PUSH(list->items, list->count, list->capacity) =
            (struct call){walk->lines.items[other].frame};
    }
    struct call *call = &list->items[*index];
    call->weight += call->last_bucket == bucket->index + 1 ? 0 : bucket->weight;
    call->last_bucket = bucket->index + 1;
    TABLE_INSERT(&call->sites, site, struct call_site, NULL)->frame = walk->lines.items[site].frame;
}

static void add_calls(const struct walk *walk, const struct bucket *bucket, struct calls *calls)
{
    for (size_t i = 1; i < walk->path.length; i++) {
        uint32_t caller = walk->path.symbols[i - 1];
        uint32_t callee = walk->path.symbols[i];
        if (walk->facts[callee].is_chosen && !walk->facts[caller].is_chosen)
            add_call(walk, &calls->callers, caller, caller, bucket);
        if (walk->facts[caller].is_chosen && !walk->facts[callee].is_chosen)
            add_call(walk, &calls->callees, callee, caller, bucket);
    }
}

static int compare_calls(const void *left_pointer, const void *right_pointer)
{
    const struct call *left = left_pointer;
    const struct call *right = right_pointer;
    return compare_numbers(right->weight, left->weight)
               ?: strcmp(frame_label(left->other), frame_label(right->other));
}

static void sort_calls(struct call_list *list)
{
    table_done(&list->by_function);
    if (list->count > 0)
        qsort(list->items, list->count, sizeof(*list->items), compare_calls);
}

void calls_find(const struct profile *profile, const struct measure *measure,
                calls_chooser *chooses, const void *user, struct calls *calls)
{
    struct walk walk = {{GRAIN_LINE, .allowance = profile->allowance}, {GRAIN_FUNCTION}};
    FOREACH_BUCKET (bucket, &profile->buckets) {
        if (bucket->key.measure != measure ||
            !allowance_spend(profile->allowance, ACCOUNT_STACKS,
                             (double)sample_key_depth(&bucket->key)))
            continue;
        frame_symbols_trace(&walk.lines, &bucket->key, &walk.path);
        learn_lines(&walk, chooses, user);
        if (walk.facts)
            add_calls(&walk, bucket, calls);
    }
    sort_calls(&calls->callers);
    sort_calls(&calls->callees);
    frame_symbols_done(&walk.lines);
    frame_symbols_done(&walk.functions);
    free(walk.path.symbols);
    free(walk.facts);
}

static void release_list(struct call_list *list)
{
    ARRAY_FOREACH (call, list->items, list->count)
        table_done(&call->sites);
    free(list->items);
}

void calls_done(struct calls *calls)
{
    release_list(&calls->callers);
    release_list(&calls->callees);
}
