#include "proto/query/rows.h"

#include "proto/base/text.h"
#include "proto/query/calltree.h"

const char *const rows_by_names[ROWS_BY_COUNT] = {
    [ROWS_BY_FUNCTION] = "function", [ROWS_BY_LINE] = "line",       [ROWS_BY_MODULE] = "module",
    [ROWS_BY_THREAD] = "thread",     [ROWS_BY_PROCESS] = "process", [ROWS_BY_QUEUE] = "queue",
};

/* Up to this mean depth, walking each stack costs less than reading it did. Deeper stacks must
 * share their frames, and a call tree passes over those only once. */
#define WALKED_DEPTH_MAX 512

/* The rows of one measure. */
struct job {
    const struct profile *profile;
    const struct rows_query *query;
    const struct measure *measure;
    struct rows *rows;
};

struct node_amounts {
    struct amount self;
    struct amount total;
};

struct symbol_amounts {
    struct amount self;
    struct amount total;
    uint32_t n_on_path;
    uint32_t last_bucket; /* one more than the index of the latest that its total counts */
};

struct weighing {
    struct calltree tree;           /* it has nodes only if the query needs them */
    struct symbol_amounts *amounts; /* by symbol */
    size_t count, capacity;
    uint32_t *path;
    size_t path_capacity;
};

struct context_row {
    struct row row;
    uint64_t named_at;
};

static void add(struct amount *sum, struct amount more)
{
    sum->samples += more.samples;
    sum->weight += more.weight;
    sum->off_cpu += more.off_cpu;
}

static struct amount amount_of(const struct bucket *bucket)
{
    return (struct amount){bucket->samples, bucket->weight,
                           bucket->key.off_cpu ? bucket->weight : 0};
}

static bool wants(const struct job *job, const struct bucket *bucket)
{
    return bucket->key.measure == job->measure &&
           filter_accepts_key(&job->query->filter, &bucket->key);
}

static void push(struct rows *rows, struct row row)
{
    *ARRAY_PUSH(rows->items, rows->count, rows->capacity) = row;
}

/* Fills TREE, and returns the amounts of its nodes. */
static struct node_amounts *weigh_nodes(const struct job *job, struct calltree *tree)
{
    struct node_amounts *amounts = NULL;
    size_t count = 0;
    size_t capacity = 0;
    FOREACH_BUCKET (bucket, &job->profile->buckets) {
        if (!wants(job, bucket))
            continue;
        uint32_t node = calltree_add(tree, &bucket->key);
        while (count <= node)
            *ARRAY_PUSH(amounts, count, capacity) = (struct node_amounts){0};
        add(&amounts[node].self, amount_of(bucket));
    }
    while (count-- > 1) {
        add(&amounts[count].total, amounts[count].self);
        add(&amounts[tree->nodes[count].parent].total, amounts[count].total);
    }
    return amounts;
}

/* The amounts that NODE adds to: its own symbol's, its caller's, or none. */
static struct symbol_amounts *credited(const struct rows_query *query, const struct calltree *tree,
                                       uint32_t node, struct symbol_amounts *symbols)
{
    if (!query->callers_of)
        return &symbols[tree->nodes[node].symbol];
    const struct stream_frame *frame = calltree_symbol(tree, node)->frame;
    uint32_t caller = tree->nodes[node].parent;
    if (caller == CALLTREE_ROOT || !text_equal(frame_label(frame), query->callers_of) ||
        (query->callers_of_module && !text_equal(frame->module->name, query->callers_of_module)))
        return NULL;
    return &symbols[tree->nodes[caller].symbol];
}

/* Depth first, so that only a symbol's outermost node on each path adds to its total. */
static void weigh_symbols(const struct rows_query *query, const struct calltree *tree,
                          const struct node_amounts *nodes, struct symbol_amounts *symbols)
{
    uint32_t next = tree->nodes[CALLTREE_ROOT].first_child;
    while (next != CALLTREE_ROOT) {
        uint32_t node = next;
        struct symbol_amounts *symbol = credited(query, tree, node, symbols);
        if (symbol)
            add(&symbol->self, nodes[node].self);
        if (symbol && symbol->n_on_path++ == 0)
            add(&symbol->total, nodes[node].total);
        next = tree->nodes[node].first_child;
        for (; next == CALLTREE_ROOT && node != CALLTREE_ROOT; node = tree->nodes[node].parent) {
            symbol = credited(query, tree, node, symbols);
            if (symbol)
                symbol->n_on_path--;
            next = tree->nodes[node].next_sibling;
        }
    }
}

static struct symbol_amounts *amounts_of(struct weighing *weighing, uint32_t symbol)
{
    while (weighing->count <= symbol)
        *ARRAY_PUSH(weighing->amounts, weighing->count, weighing->capacity) =
            (struct symbol_amounts){0};
    return &weighing->amounts[symbol];
}

static void weigh_by_tree(const struct job *job, struct weighing *weighing)
{
    AUTO_FREE struct node_amounts *nodes = weigh_nodes(job, &weighing->tree);
    if (!nodes)
        return;
    amounts_of(weighing, weighing->tree.symbols.count - 1);
    weigh_symbols(job->query, &weighing->tree, nodes, weighing->amounts);
}

/* Returns SYMBOL. */
static uint32_t count_once(struct weighing *weighing, uint32_t symbol, const struct bucket *bucket)
{
    struct symbol_amounts *amounts = amounts_of(weighing, symbol);
    if (amounts->last_bucket != bucket->index + 1)
        add(&amounts->total, amount_of(bucket));
    amounts->last_bucket = bucket->index + 1;
    return symbol;
}

static void weigh_by_walking(struct weighing *weighing, const struct bucket *bucket)
{
    struct frame_symbols *symbols = &weighing->tree.symbols;
    struct path_part parts[PATH_PARTS];
    uint32_t innermost = 0;
    path_of(&bucket->key, parts);
    ARRAY_FOREACH (part, parts, PATH_PARTS) {
        if (part->made_up)
            innermost =
                count_once(weighing, frame_symbols_add_made_up(symbols, part->made_up), bucket);
        const struct stream_stack *stack = part->stack;
        size_t depth = stack ? stack->n_frames - stack->n_async : 0;
        struct stack_cursor at = stack_begin(stack);
        ARRAY_RESERVE(weighing->path, weighing->path_capacity, depth + 1);
        /* Outermost first, so that rows that tie come in the same order as from a tree. */
        for (size_t i = depth; i-- > 0;)
            weighing->path[i] = stack_next_index(&at);
        ARRAY_FOREACH (index, weighing->path, depth)
            innermost = count_once(
                weighing, frame_symbols_of_frame(symbols, stack->frames, *index, part->kind),
                bucket);
    }
    add(&amounts_of(weighing, innermost)->self, amount_of(bucket));
}

static bool needs_tree(const struct job *job)
{
    size_t n_frames = 0;
    size_t n_buckets = 0;
    FOREACH_BUCKET (bucket, &job->profile->buckets) {
        if (!wants(job, bucket))
            continue;
        n_frames += sample_key_depth(&bucket->key);
        n_buckets++;
    }
    return job->query->callers_of || n_frames > WALKED_DEPTH_MAX * n_buckets;
}

static void add_frame_rows(const struct job *job)
{
    static const enum grain grains[] = {
        [ROWS_BY_FUNCTION] = GRAIN_FUNCTION,
        [ROWS_BY_LINE] = GRAIN_LINE,
        [ROWS_BY_MODULE] = GRAIN_MODULE,
    };
    struct allowance *allowance = job->profile->allowance;
    struct weighing weighing = {{{grains[job->query->by], job->query->across_modules, allowance}}};
    if (needs_tree(job)) {
        weigh_by_tree(job, &weighing);
    } else {
        FOREACH_BUCKET (bucket, &job->profile->buckets)
            if (wants(job, bucket) && !allowance_is_spent(allowance))
                weigh_by_walking(&weighing, bucket);
    }
    for (size_t i = 0; i < weighing.count; i++)
        if (weighing.amounts[i].total.samples > 0)
            push(job->rows, (struct row){.frame = weighing.tree.symbols.items[i].frame,
                                         .measure = job->measure,
                                         .self = weighing.amounts[i].self,
                                         .total = weighing.amounts[i].total});
    free(weighing.amounts);
    free(weighing.path);
    calltree_done(&weighing.tree);
}

static uint64_t context_of(enum rows_by by, const struct sample_key *key)
{
    if (by == ROWS_BY_QUEUE)
        return (uintptr_t)key->queue;
    return (uint64_t)key->thread->pid << 32 | (by == ROWS_BY_THREAD ? key->thread->tid : 0);
}

static void name_thread(struct context_row *context, const struct bucket *bucket)
{
    const struct stream_thread *old = context->row.thread;
    const struct stream_thread *new = bucket->key.thread;
    if (old && new->tid != new->pid &&new->tid != old->tid)
        return;
    if (old && new->tid == old->tid && bucket->last_time < context->named_at)
        return;
    context->row.thread = new;
    context->named_at = bucket->last_time;
}

static void add_context_rows(const struct job *job)
{
    CLEANUP(table_done) struct table contexts = {0};
    FOREACH_BUCKET (bucket, &job->profile->buckets) {
        if (!wants(job, bucket))
            continue;
        uint64_t key = context_of(job->query->by, &bucket->key);
        struct context_row *context = TABLE_INSERT(&contexts, key, struct context_row, NULL);
        if (job->query->by == ROWS_BY_QUEUE)
            context->row.queue = bucket->key.queue;
        else
            name_thread(context, bucket);
        context->row.measure = job->measure;
        add(&context->row.self, amount_of(bucket));
        context->row.total = context->row.self;
    }
    TABLE_FOREACH (struct context_row, context, &contexts)
        push(job->rows, context->row);
}

static int compare_rows(const void *left_pointer, const void *right_pointer)
{
    const struct row *left = left_pointer;
    const struct row *right = right_pointer;
    int order = compare_numbers(right->measure->is_time, left->measure->is_time);
    order = order ?: compare_numbers(left->measure->index, right->measure->index);
    order = order ?: compare_numbers(right->self.weight, left->self.weight);
    order = order ?: compare_numbers(right->total.weight, left->total.weight);
    return order != 0 || !left->frame ? order
                                      : strcmp(frame_label(left->frame), frame_label(right->frame));
}

void rows_compute(const struct profile *profile, const struct rows_query *query, struct rows *rows)
{
    rows->by = query->by;
    TABLE_FOREACH (struct measure, measure, &profile->measures) {
        const struct job job = {profile, query, measure, rows};
        if (rows_by_has_totals(query->by))
            add_frame_rows(&job);
        else
            add_context_rows(&job);
    }
    if (rows->count > 0)
        qsort(rows->items, rows->count, sizeof(*rows->items), compare_rows);
}

void rows_done(struct rows *rows)
{
    free(rows->items);
    *rows = (struct rows){0};
}
