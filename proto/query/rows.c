#include "proto/query/rows.h"

#include "proto/base/text.h"

const char *const rows_by_names[ROWS_BY_ANY_COUNT] = {
    [ROWS_BY_FUNCTION] = "function", [ROWS_BY_LINE] = "line",       [ROWS_BY_MODULE] = "module",
    [ROWS_BY_THREAD] = "thread",     [ROWS_BY_PROCESS] = "process", [ROWS_BY_QUEUE] = "queue",
    [ROWS_BY_EVENT] = "event",       [ROWS_BY_STALL] = "stall",
};

/* Up to this mean depth, walking each stack costs less than reading it did. Deeper stacks must
 * share their frames, and a call tree passes over those only once. */
#define WALKED_DEPTH_MAX 512

/* The rows of one measure. */
struct job {
    struct weighing weighing;
    const struct rows_query *query;
    struct rows *rows;
};

struct symbol_amounts {
    struct amount self;
    struct amount total;
    uint32_t n_on_path;
    uint32_t last_bucket; /* one more than the index of the latest that its total counts */
    bool is_function;     /* the one whose calls are asked for */
};

struct tally {
    struct calltree tree;           /* it has nodes only if the stacks are deep */
    struct symbol_amounts *amounts; /* by symbol */
    size_t count, capacity;
    struct symbol_path path;
};

struct context_row {
    struct row row;
    uint64_t named_at;
};

static void push(struct rows *rows, struct row row)
{
    *ARRAY_PUSH(rows->items, rows->count, rows->capacity) = row;
}

static bool is_function(const struct rows_query *query, const struct stream_frame *frame)
{
    return query->function && text_equal(frame_label(frame), query->function) &&
           (!query->function_module || text_equal(frame->module->name, query->function_module));
}

static void learn_symbols(const struct rows_query *query, struct tally *tally)
{
    for (size_t symbol = tally->count; symbol < tally->tree.symbols.count; symbol++)
        *ARRAY_PUSH(tally->amounts, tally->count, tally->capacity) = (struct symbol_amounts){
            .is_function = is_function(query, tally->tree.symbols.items[symbol].frame)};
}

/* The amounts that a call adds to: the callee's, the caller's, or none. An outermost frame has a
 * null CALLER. */
static inline struct symbol_amounts *credited(const struct rows_query *query,
                                              struct symbol_amounts *caller,
                                              struct symbol_amounts *callee)
{
    if (!query->function)
        return callee;
    struct symbol_amounts *own = query->lists_callees ? caller : callee;
    struct symbol_amounts *other = query->lists_callees ? callee : caller;
    return caller && own->is_function && !other->is_function ? other : NULL;
}

static struct symbol_amounts *credited_at_node(const struct rows_query *query,
                                               const struct tally *tally, uint32_t node)
{
    const struct call_node *nodes = tally->tree.nodes;
    uint32_t caller = nodes[node].parent;
    return credited(query, caller != CALLTREE_ROOT ? &tally->amounts[nodes[caller].symbol] : NULL,
                    &tally->amounts[nodes[node].symbol]);
}

static inline struct symbol_amounts *credited_on_path(const struct rows_query *query,
                                                      const struct tally *tally, size_t depth)
{
    const uint32_t *path = tally->path.symbols;
    return credited(query, depth > 0 ? &tally->amounts[path[depth - 1]] : NULL,
                    &tally->amounts[path[depth]]);
}

/* Depth first, so that only a symbol's outermost node on each path adds to its total. */
static void weigh_symbols(const struct rows_query *query, const struct tally *tally,
                          const struct amounts *nodes)
{
    const struct calltree *tree = &tally->tree;
    AUTO_FREE struct call_links *links = calltree_link(tree, NULL, tree->n_nodes);
    uint32_t next = links[CALLTREE_ROOT].first_child;
    while (next != CALLTREE_ROOT) {
        uint32_t node = next;
        struct symbol_amounts *symbol = credited_at_node(query, tally, node);
        if (symbol)
            amount_add(&symbol->self, nodes[node].self);
        if (symbol && symbol->n_on_path++ == 0)
            amount_add(&symbol->total, nodes[node].total);
        next = links[node].first_child;
        for (; next == CALLTREE_ROOT && node != CALLTREE_ROOT; node = tree->nodes[node].parent) {
            symbol = credited_at_node(query, tally, node);
            if (symbol)
                symbol->n_on_path--;
            next = links[node].next_sibling;
        }
    }
}

static void weigh_by_tree(const struct job *job, struct tally *tally)
{
    AUTO_FREE struct amounts *nodes = amounts_weigh_tree(&job->weighing, &tally->tree);
    learn_symbols(job->query, tally);
    if (nodes && tally->amounts)
        weigh_symbols(job->query, tally, nodes);
}

static void weigh_by_walking(const struct job *job, struct tally *tally,
                             const struct bucket *bucket)
{
    frame_symbols_trace(&tally->tree.symbols, &bucket->key, &tally->path);
    learn_symbols(job->query, tally);
    const struct amount amount = amount_of_bucket(bucket);
    const uint32_t mark = bucket->index + 1;
    const size_t length = tally->path.length;
    for (size_t depth = 0; depth < length; depth++) {
        struct symbol_amounts *symbol = credited_on_path(job->query, tally, depth);
        if (symbol && symbol->last_bucket != mark) {
            amount_add(&symbol->total, amount);
            symbol->last_bucket = mark;
        }
    }
    struct symbol_amounts *own = credited_on_path(
        job->query, tally, length - 1 - amounts_frames_past_self(&job->weighing, &bucket->key));
    if (own)
        amount_add(&own->self, amount);
}

static bool needs_tree(const struct job *job)
{
    size_t n_frames = 0;
    size_t n_buckets = 0;
    FOREACH_BUCKET (bucket, &job->weighing.profile->buckets) {
        if (!weighing_wants(&job->weighing, bucket))
            continue;
        n_frames += sample_key_depth(&bucket->key);
        n_buckets++;
    }
    return n_frames > WALKED_DEPTH_MAX * n_buckets;
}

static void add_frame_rows(const struct job *job)
{
    enum grain grain = job->query->by_address ? GRAIN_ADDRESS : rows_grain(job->query->by);
    struct allowance *allowance = job->weighing.profile->allowance;
    const struct table *homes = job->query->homes;
    struct tally tally = {
        {{grain, job->query->across_modules, allowance, grain == GRAIN_LINE ? homes : NULL}}};
    if (needs_tree(job)) {
        weigh_by_tree(job, &tally);
    } else {
        FOREACH_BUCKET (bucket, &job->weighing.profile->buckets)
            if (weighing_wants(&job->weighing, bucket) && !allowance_is_spent(allowance))
                weigh_by_walking(job, &tally, bucket);
    }
    for (size_t i = 0; i < tally.count; i++) {
        const struct stream_frame *frame = tally.tree.symbols.items[i].frame;
        bool is_wanted = !homes || (grain == GRAIN_LINE ? homes_find_line(homes, frame)
                                                        : homes_find(homes, frame->file));
        if (tally.amounts[i].total.samples > 0 && is_wanted)
            push(job->rows, (struct row){.frame = frame,
                                         .measure = job->weighing.measure,
                                         .self = tally.amounts[i].self,
                                         .total = tally.amounts[i].total});
    }
    free(tally.amounts);
    free(tally.path.symbols);
    calltree_done(&tally.tree);
}

static struct context_row *context_of(struct table *contexts, enum rows_by by,
                                      const struct sample_key *sample)
{
    const struct stream_thread *thread = sample->thread;
    const uint32_t key[] = {thread->pid, by == ROWS_BY_THREAD ? thread->tid : 0, thread->tenant};
    return by == ROWS_BY_QUEUE ? TABLE_INSERT(contexts, sample->queue, struct context_row, NULL)
                               : TABLE_INSERT(contexts, key, struct context_row, NULL);
}

static void name_thread(struct context_row *context, const struct bucket *bucket)
{
    if (context->row.thread && bucket->last_time < context->named_at)
        return;
    context->row.thread = bucket->key.thread;
    context->named_at = bucket->last_time;
}

static void add_context_rows(const struct job *job)
{
    CLEANUP(table_done) struct table contexts = {0};
    FOREACH_BUCKET (bucket, &job->weighing.profile->buckets) {
        if (!weighing_wants(&job->weighing, bucket))
            continue;
        struct context_row *context = context_of(&contexts, job->query->by, &bucket->key);
        if (job->query->by == ROWS_BY_QUEUE)
            context->row.queue = bucket->key.queue;
        else
            name_thread(context, bucket);
        context->row.measure = job->weighing.measure;
        amount_add(&context->row.self, amount_of_bucket(bucket));
        context->row.total = context->row.self;
    }
    TABLE_FOREACH (struct context_row, context, &contexts)
        push(job->rows, context->row);
}

static int compare_rows(const void *left_pointer, const void *right_pointer, void *user)
{
    const struct rows_query *query = user;
    const struct row *left = left_pointer;
    const struct row *right = right_pointer;
    int order = compare_numbers(right->measure->is_time, left->measure->is_time);
    order = order ?: compare_numbers(left->measure->index, right->measure->index);
    if (query->sorts_by_total)
        order = order ?: compare_numbers(right->total.weight, left->total.weight);
    order = order ?: compare_numbers(right->self.weight, left->self.weight);
    order = order ?: compare_numbers(right->total.weight, left->total.weight);
    return order != 0 || !left->frame ? order
                                      : strcmp(frame_label(left->frame), frame_label(right->frame));
}

void rows_compute(const struct profile *profile, const struct rows_query *query, struct rows *rows)
{
    rows->by = query->by;
    TABLE_FOREACH (struct measure, measure, &profile->measures) {
        const struct job job = {
            {profile, measure, &query->filter, query->credits_program}, query, rows};
        if (rows_by_has_totals(query->by))
            add_frame_rows(&job);
        else
            add_context_rows(&job);
    }
    if (rows->count > 0)
        qsort_r(rows->items, rows->count, sizeof(*rows->items), compare_rows, (void *)query);
}

void rows_done(struct rows *rows)
{
    free(rows->items);
    *rows = (struct rows){0};
}
