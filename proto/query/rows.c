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
};

struct tally {
    struct calltree tree;           /* it has nodes only if the query needs them */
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

static bool is_function(const struct rows_query *query, const struct calltree *tree, uint32_t node)
{
    const struct stream_frame *frame = calltree_symbol(tree, node)->frame;
    return text_equal(frame_label(frame), query->function) &&
           (!query->function_module || text_equal(frame->module->name, query->function_module));
}

/* The amounts that NODE adds to: its own symbol's, its caller's, or none. */
static struct symbol_amounts *credited(const struct rows_query *query, const struct calltree *tree,
                                       uint32_t node, struct symbol_amounts *symbols)
{
    if (!query->function)
        return &symbols[tree->nodes[node].symbol];
    uint32_t caller = tree->nodes[node].parent;
    uint32_t own = query->lists_callees ? caller : node;
    uint32_t other = query->lists_callees ? node : caller;
    if (caller == CALLTREE_ROOT || !is_function(query, tree, own) ||
        is_function(query, tree, other))
        return NULL;
    return &symbols[tree->nodes[other].symbol];
}

/* Depth first, so that only a symbol's outermost node on each path adds to its total. */
static void weigh_symbols(const struct rows_query *query, const struct calltree *tree,
                          const struct amounts *nodes, struct symbol_amounts *symbols)
{
    uint32_t next = tree->nodes[CALLTREE_ROOT].first_child;
    while (next != CALLTREE_ROOT) {
        uint32_t node = next;
        struct symbol_amounts *symbol = credited(query, tree, node, symbols);
        if (symbol)
            amount_add(&symbol->self, nodes[node].self);
        if (symbol && symbol->n_on_path++ == 0)
            amount_add(&symbol->total, nodes[node].total);
        next = tree->nodes[node].first_child;
        for (; next == CALLTREE_ROOT && node != CALLTREE_ROOT; node = tree->nodes[node].parent) {
            symbol = credited(query, tree, node, symbols);
            if (symbol)
                symbol->n_on_path--;
            next = tree->nodes[node].next_sibling;
        }
    }
}

static struct symbol_amounts *amounts_of(struct tally *tally, uint32_t symbol)
{
    while (tally->count <= symbol)
        *ARRAY_PUSH(tally->amounts, tally->count, tally->capacity) = (struct symbol_amounts){0};
    return &tally->amounts[symbol];
}

static void weigh_by_tree(const struct job *job, struct tally *tally)
{
    AUTO_FREE struct amounts *nodes = amounts_weigh_tree(&job->weighing, &tally->tree);
    if (!nodes)
        return;
    amounts_of(tally, tally->tree.symbols.count - 1);
    weigh_symbols(job->query, &tally->tree, nodes, tally->amounts);
}

static void count_once(struct tally *tally, uint32_t symbol, const struct bucket *bucket)
{
    struct symbol_amounts *amounts = amounts_of(tally, symbol);
    if (amounts->last_bucket != bucket->index + 1)
        amount_add(&amounts->total, amount_of_bucket(bucket));
    amounts->last_bucket = bucket->index + 1;
}

static void weigh_by_walking(const struct job *job, struct tally *tally,
                             const struct bucket *bucket)
{
    struct symbol_path *path = &tally->path;
    frame_symbols_trace(&tally->tree.symbols, &bucket->key, path);
    ARRAY_FOREACH (symbol, path->symbols, path->length)
        count_once(tally, *symbol, bucket);
    uint32_t own =
        path->symbols[path->length - 1 - amounts_frames_past_self(&job->weighing, &bucket->key)];
    amount_add(&amounts_of(tally, own)->self, amount_of_bucket(bucket));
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
    return job->query->function || n_frames > WALKED_DEPTH_MAX * n_buckets;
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

static uint64_t context_of(enum rows_by by, const struct sample_key *key)
{
    if (by == ROWS_BY_QUEUE)
        return (uintptr_t)key->queue;
    return (uint64_t)key->thread->pid << 32 | (by == ROWS_BY_THREAD ? key->thread->tid : 0);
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
        uint64_t key = context_of(job->query->by, &bucket->key);
        struct context_row *context = TABLE_INSERT(&contexts, key, struct context_row, NULL);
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
