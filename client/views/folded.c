/* Folded stacks: a line for each distinct stack, as "thread;outer;inner count", in sorted order.
 * The order comes from the tree, so only one line at a time is spelled out. */
#include "client/views/formats.h"

#include "client/cli/terminal.h"
#include "proto/base/duration.h"
#include "proto/base/text.h"
#include "proto/query/calltree.h"

#include <sys/param.h>

/* A common divisor shorter than any timer's period is chance, and no unit. */
#define UNIT_MIN (20 * MICROSECOND)

struct line {
    const struct buffer *comm;
    uint32_t node;
    uint32_t depth;
    uint64_t weight;
};

struct folder {
    struct calltree tree;
    struct table comms; /* a thread's name: its struct buffer, spelled */
    struct line *lines; /* one for each bucket */
    size_t n_lines, lines_capacity;
    struct buffer *names; /* by symbol */
    uint64_t *lengths;    /* by node, as are the ranks */
    uint32_t *ranks;
};

/* The line that ends at a node, or all the lines that go on from it. */
struct branch {
    uint32_t node;
    bool goes_on;
};

static void folder_done(struct folder *folder)
{
    ARRAY_FOREACH (name, folder->names, folder->tree.symbols.count)
        buffer_done(name);
    TABLE_FOREACH (struct buffer, comm, &folder->comms)
        buffer_done(comm);
    table_done(&folder->comms);
    free(folder->lines);
    free(folder->names);
    free(folder->lengths);
    free(folder->ranks);
    calltree_done(&folder->tree);
}

/* NAME ends with the separator, which the format has no way to escape. */
static void spell_name(const char *text, struct buffer *name)
{
    text_append_printable(name, text[0] ? text : "[unnamed]");
    for (char *at = buffer_string(name); (at = strchr(at, ';'));)
        *at = ':';
    buffer_append_char(name, ';');
    buffer_string(name);
}

static void add_line(struct folder *folder, const struct bucket *bucket)
{
    const char *comm = bucket->key.thread->comm;
    struct buffer *spelled = TABLE_INSERT(&folder->comms, comm, struct buffer, NULL);
    if (!spelled->data)
        spell_name(comm, spelled);
    *ARRAY_PUSH(folder->lines, folder->n_lines, folder->lines_capacity) =
        (struct line){spelled, calltree_add_marked(&folder->tree, &bucket->key),
                      sample_key_depth(&bucket->key), bucket->weight};
}

/* In descending order, for a stack. */
static int compare_branches(const void *left_pointer, const void *right_pointer, void *user)
{
    const struct folder *folder = user;
    const struct branch *left = left_pointer;
    const struct branch *right = right_pointer;
    const struct buffer *left_name = &folder->names[folder->tree.nodes[left->node].symbol];
    const struct buffer *right_name = &folder->names[folder->tree.nodes[right->node].symbol];
    size_t left_length = left_name->length - !left->goes_on;
    size_t right_length = right_name->length - !right->goes_on;
    int order = left_name == right_name
                    ? 0
                    : memcmp(right_name->data, left_name->data, MIN(left_length, right_length));
    return order ?: compare_numbers(right_length, left_length);
}

static void rank_nodes(struct folder *folder)
{
    const struct call_node *nodes = folder->tree.nodes;
    AUTO_FREE struct branch *branches = NULL;
    size_t count = 0;
    size_t capacity = 0;
    folder->ranks = xcalloc(folder->tree.n_nodes, sizeof(*folder->ranks));
    *ARRAY_PUSH(branches, count, capacity) = (struct branch){CALLTREE_ROOT, true};
    for (uint32_t rank = 0; count > 0;) {
        struct branch branch = branches[--count];
        if (!branch.goes_on) {
            folder->ranks[branch.node] = rank++;
            continue;
        }
        size_t first = count;
        for (uint32_t child = nodes[branch.node].first_child; child;
             child = nodes[child].next_sibling) {
            *ARRAY_PUSH(branches, count, capacity) = (struct branch){child, true};
            *ARRAY_PUSH(branches, count, capacity) = (struct branch){child, false};
        }
        qsort_r(branches + first, count - first, sizeof(*branches), compare_branches, folder);
    }
}

static int compare_lines(const void *left_pointer, const void *right_pointer, void *user)
{
    const struct folder *folder = user;
    const struct line *left = left_pointer;
    const struct line *right = right_pointer;
    int order = left->comm == right->comm ? 0 : strcmp(left->comm->data, right->comm->data);
    return order ?: compare_numbers(folder->ranks[left->node], folder->ranks[right->node]);
}

/* Sorts the lines and merges those that are alike. Returns what their text costs. */
static double sort_lines(struct folder *folder)
{
    rank_nodes(folder);
    qsort_r(folder->lines, folder->n_lines, sizeof(*folder->lines), compare_lines, folder);
    size_t count = 0;
    double length = 0;
    ARRAY_FOREACH (line, folder->lines, folder->n_lines) {
        if (count > 0 && compare_lines(&folder->lines[count - 1], line, folder) == 0) {
            folder->lines[count - 1].weight += line->weight;
            continue;
        }
        length += (double)(line->comm->length + (size_t)ALLOWANCE_FRAME_COST * line->depth +
                           folder->lengths[line->node]);
        folder->lines[count++] = *line;
    }
    folder->n_lines = count;
    return length;
}

static void write_line(const struct folder *folder, const struct line *line, uint64_t unit,
                       struct buffer *out)
{
    const struct call_node *nodes = folder->tree.nodes;
    buffer_append(out, line->comm->data, line->comm->length);
    char *start = buffer_reserve(out, folder->lengths[line->node]);
    for (uint32_t node = line->node; node != CALLTREE_ROOT; node = nodes[node].parent) {
        const struct buffer *name = &folder->names[nodes[node].symbol];
        memcpy(start + folder->lengths[node] - name->length, name->data, name->length);
    }
    out->length += folder->lengths[line->node];
    out->data[out->length - 1] = ' ';
    buffer_append_uint(out, line->weight / unit);
    buffer_append_char(out, '\n');
}

/* Returns whether the lines can be written. */
static bool fold(struct folder *folder, const struct profile *profile,
                 const struct measure *measure)
{
    FOREACH_BUCKET (bucket, &profile->buckets)
        if (bucket->key.measure == measure)
            add_line(folder, bucket);
    if (folder->n_lines == 0 || allowance_is_spent(profile->allowance))
        return false;
    folder->names = xcalloc(folder->tree.symbols.count, sizeof(*folder->names));
    for (size_t i = 0; i < folder->tree.symbols.count; i++)
        spell_name(frame_label(folder->tree.symbols.items[i].frame), &folder->names[i]);
    folder->lengths = calltree_spelled_lengths(&folder->tree, folder->names);
    return allowance_spend(profile->allowance, ACCOUNT_STACKS, sort_lines(folder));
}

int folded_export(struct input *input, struct sink *sink, struct error *error)
{
    if (input_read_all(input, error) < 0)
        return error_code(error);
    const struct measure *measure = input_one_measure(input);
    CLEANUP(folder_done)
    struct folder folder = {.tree = {{GRAIN_FUNCTION, .across_modules = true,
                                      .allowance = input->store.profile.allowance}}};
    if (!measure || !fold(&folder, &input->store.profile, measure))
        return 0;
    uint64_t unit = measure->is_time && measure->divisor >= UNIT_MIN ? measure->divisor : 1;
    if (measure->is_time)
        terminal_say("a count of 1 stands for %s", duration_format(unit).text);
    ARRAY_FOREACH (line, folder.lines, folder.n_lines) {
        write_line(&folder, line, unit, &sink->text);
        sink_drain(sink);
    }
    return 0;
}
