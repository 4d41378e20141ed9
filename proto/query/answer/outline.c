#include "proto/query/answer/outline.h"

#include "proto/base/json/write.h"

#include <sys/param.h>

/* For each node of the tree: its amounts, its place in the order, and its line. */
#define NODE_COST (sizeof(struct amounts) + sizeof(uint32_t) + sizeof(struct outline_line))

/* Turns each path that ends in a self around. INVERTED has TREE's numbers for symbols. */
static struct amounts *invert(const struct calltree *tree, const struct amounts *forward,
                              struct calltree *inverted)
{
    struct amounts *amounts = xcalloc(1, sizeof(*amounts));
    size_t count = 1;
    size_t capacity = 1;
    for (uint32_t leaf = CALLTREE_ROOT + 1; leaf < tree->n_nodes; leaf++) {
        uint32_t to = CALLTREE_ROOT;
        for (uint32_t from = leaf; forward[leaf].self.samples > 0 && from != CALLTREE_ROOT &&
                                   allowance_spend(tree->symbols.allowance, ACCOUNT_STACKS, 1);
             from = tree->nodes[from].parent) {
            to = calltree_add_calls(inverted, to, &tree->nodes[from].symbol, 1);
            while (count <= to)
                *ARRAY_PUSH(amounts, count, capacity) = (struct amounts){0};
            amount_add(&amounts[to].total, forward[leaf].self);
            if (from == leaf)
                amount_add(&amounts[to].self, forward[leaf].self);
        }
    }
    amounts[CALLTREE_ROOT] = forward[CALLTREE_ROOT];
    return amounts;
}

/* A parent has a lower number than its children, and so comes before them. */
static int compare_nodes(const void *left_pointer, const void *right_pointer, void *user)
{
    const struct amounts *amounts = user;
    uint32_t left = *(const uint32_t *)left_pointer;
    uint32_t right = *(const uint32_t *)right_pointer;
    return compare_numbers(amounts[right].total.weight, amounts[left].total.weight)
               ?: compare_numbers(left, right);
}

/* Links only the root and the heaviest COUNT nodes, in their order. */
static struct call_links *link_heaviest(const struct calltree *tree, struct amounts *amounts,
                                        size_t count)
{
    AUTO_FREE uint32_t *order = xcalloc(tree->n_nodes, sizeof(*order));
    for (uint32_t node = 0; node < tree->n_nodes; node++)
        order[node] = node;
    qsort_r(order, tree->n_nodes, sizeof(*order), compare_nodes, amounts);
    return calltree_link(tree, order, count + 1);
}

static void list_nodes(const struct calltree *tree, const struct frame_symbols *symbols,
                       struct amounts *amounts, size_t limit, struct outline *outline)
{
    if (tree->n_nodes == 0 ||
        !allowance_spend(symbols->allowance, ACCOUNT_MEMORY, (double)(tree->n_nodes * NODE_COST)))
        return;
    size_t count = MIN(tree->n_nodes - 1, limit ?: SIZE_MAX);
    AUTO_FREE struct call_links *links = link_heaviest(tree, amounts, count);
    outline->lines = xcalloc(count, sizeof(*outline->lines));
    uint32_t depth = 0;
    for (uint32_t at = links[CALLTREE_ROOT].first_child; at != CALLTREE_ROOT;) {
        const struct call_node *node = &tree->nodes[at];
        outline->lines[outline->count++] =
            (struct outline_line){{.frame = symbols->items[node->symbol].frame,
                                   .measure = outline->measure,
                                   .self = amounts[at].self,
                                   .total = amounts[at].total},
                                  depth,
                                  links[at].next_sibling != CALLTREE_ROOT,
                                  amounts[at].total.samples == amounts[node->parent].total.samples};
        outline->depth_max = MAX(outline->depth_max, depth);
        if (links[at].first_child != CALLTREE_ROOT) {
            at = links[at].first_child;
            depth++;
            continue;
        }
        for (; links[at].next_sibling == CALLTREE_ROOT && depth > 0; depth--)
            at = tree->nodes[at].parent;
        at = links[at].next_sibling;
    }
    outline->n_omitted = tree->n_nodes - 1 - outline->count;
}

void outline_compute(const struct profile *profile, const struct rows_query *query, bool inverted,
                     size_t limit, struct outline *outline)
{
    outline->by = query->by;
    outline->measure = profile_main_measure(profile);
    const struct weighing weighing = {profile, outline->measure, &query->filter,
                                      query->credits_program};
    CLEANUP(calltree_done)
    struct calltree tree = {{rows_grain(query->by), .allowance = profile->allowance}};
    AUTO_FREE struct amounts *amounts = amounts_weigh_tree(&weighing, &tree);
    if (!amounts || allowance_is_spent(profile->allowance))
        return;
    outline->total = amounts[CALLTREE_ROOT].total;
    if (!inverted) {
        list_nodes(&tree, &tree.symbols, amounts, limit, outline);
        return;
    }
    CLEANUP(calltree_done) struct calltree turned = {{.allowance = profile->allowance}};
    AUTO_FREE struct amounts *turned_amounts = invert(&tree, amounts, &turned);
    list_nodes(&turned, &tree.symbols, turned_amounts, limit, outline);
}

void outline_done(struct outline *outline)
{
    free(outline->lines);
}

static void close_nodes(struct buffer *out, size_t count)
{
    while (count-- > 0)
        buffer_append_string(out, "]}");
}

void outline_put(struct buffer *out, const struct outline *outline, struct allowance *allowance)
{
    json_open(out, "tree", '{');
    json_put_string(out, "function", "[all]");
    json_put_string(out, "measure", outline->measure ? outline->measure->name : NULL);
    json_put_string(out, "unit", outline->measure ? outline->measure->unit->name : NULL);
    rows_put_amounts(out, &(struct row){.total = outline->total});
    json_open(out, "children", '[');
    uint32_t n_open = 0;
    ARRAY_FOREACH (line, outline->lines, outline->count) {
        size_t start = out->length;
        close_nodes(out, n_open - line->depth);
        n_open = line->depth + 1;
        json_open(out, NULL, '{');
        rows_put_identity(out, outline->by, &line->row);
        rows_put_amounts(out, &line->row);
        json_open(out, "children", '[');
        if (!allowance_spend(allowance, ACCOUNT_MEMORY, (double)(out->length - start)))
            break;
    }
    close_nodes(out, n_open + 1);
    json_put_uint(out, "omitted", outline->n_omitted);
}
