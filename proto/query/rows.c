#include "proto/query/rows.h"

#include "proto/base/text.h"
#include "proto/query/calltree.h"

const char *const rows_by_names[ROWS_BY_COUNT] = {
    [ROWS_BY_FUNCTION] = "function", [ROWS_BY_LINE] = "line",       [ROWS_BY_MODULE] = "module",
    [ROWS_BY_THREAD] = "thread",     [ROWS_BY_PROCESS] = "process", [ROWS_BY_QUEUE] = "queue",
};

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
    TABLE_FOREACH (struct bucket, bucket, &job->profile->buckets) {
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
    if (caller == CALLTREE_ROOT || !text_equal(frame->function, query->callers_of) ||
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

static void add_frame_rows(const struct job *job)
{
    static const enum calltree_grain grains[] = {
        [ROWS_BY_FUNCTION] = CALLTREE_FUNCTION,
        [ROWS_BY_LINE] = CALLTREE_LINE,
        [ROWS_BY_MODULE] = CALLTREE_MODULE,
    };
    AUTO_CALLTREE struct calltree tree = {.grain = grains[job->query->by],
                                          .across_modules = job->query->across_modules,
                                          .allowance = job->profile->allowance};
    AUTO_FREE struct node_amounts *nodes = weigh_nodes(job, &tree);
    if (!nodes)
        return;
    AUTO_FREE struct symbol_amounts *symbols = xcalloc(tree.n_symbols, sizeof(*symbols));
    weigh_symbols(job->query, &tree, nodes, symbols);
    for (size_t i = 0; i < tree.n_symbols; i++)
        if (symbols[i].total.samples > 0)
            push(job->rows, (struct row){.frame = tree.symbols[i].frame,
                                         .measure = job->measure,
                                         .self = symbols[i].self,
                                         .total = symbols[i].total});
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
    TABLE_FOREACH (struct bucket, bucket, &job->profile->buckets) {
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

static int compare_numbers(uint64_t left, uint64_t right)
{
    return (left > right) - (left < right);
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
                                      : strcmp(left->frame->function, right->frame->function);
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
