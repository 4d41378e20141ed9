/* Folded stacks: a line for each distinct stack, as "thread;outer;inner count", in sorted order. */
#include "client/views/formats.h"

#include "client/cli/terminal.h"
#include "proto/profile/calltree.h"
#include "proto/util/duration.h"
#include "proto/util/text.h"

/* A common divisor shorter than any timer's period is chance, and no unit. */
#define UNIT_MIN (20 * MICROSECOND)

struct path_key {
    const char *comm;
    uint64_t node;
};

struct folder {
    struct calltree tree;
    struct table paths; /* struct path_key: weight */
    struct table lines; /* text: weight */
    char **names;       /* by symbol */
    uint32_t *symbols;
    size_t symbols_capacity;
};

static void folder_done(struct folder *folder)
{
    ARRAY_FOREACH (name, folder->names, folder->tree.n_symbols)
        free(*name);
    free(folder->names);
    free(folder->symbols);
    table_done(&folder->paths);
    table_done(&folder->lines);
    calltree_done(&folder->tree);
}

/* The format has no way to escape its separator. */
static char *folded_name(const char *text)
{
    struct buffer name = {0};
    text_append_printable(&name, text[0] ? text : "[unnamed]");
    for (char *at = buffer_string(&name); (at = strchr(at, ';'));)
        *at = ':';
    return name.data;
}

static void spell(struct folder *folder, const struct path_key *path, struct buffer *line)
{
    const struct call_node *nodes = folder->tree.nodes;
    size_t depth = 0;
    for (uint32_t node = path->node; node != CALLTREE_ROOT; node = nodes[node].parent)
        *ARRAY_PUSH(folder->symbols, depth, folder->symbols_capacity) = nodes[node].symbol;
    AUTO_FREE char *comm = folded_name(path->comm);
    buffer_clear(line);
    buffer_append_string(line, comm);
    while (depth > 0) {
        buffer_append_char(line, ';');
        buffer_append_string(line, folder->names[folder->symbols[--depth]]);
    }
}

/* Paths that differ only in their modules are spelled alike, so the lines are merged as well. */
static void fold(struct folder *folder, const struct profile *profile,
                 const struct measure *measure)
{
    TABLE_FOREACH (struct bucket, bucket, &profile->buckets) {
        if (bucket->key.measure != measure)
            continue;
        struct path_key path = {bucket->key.thread->comm,
                                calltree_add_marked(&folder->tree, &bucket->key)};
        *TABLE_INSERT(&folder->paths, path, uint64_t, NULL) += bucket->weight;
    }
    if (!folder->tree.nodes)
        return;
    folder->names = xcalloc(folder->tree.n_symbols, sizeof(*folder->names));
    for (size_t i = 0; i < folder->tree.n_symbols; i++)
        folder->names[i] = folded_name(folder->tree.symbols[i].frame->function);

    AUTO_BUFFER struct buffer line = {0};
    TABLE_FOREACH (uint64_t, weight, &folder->paths) {
        spell(folder, table_key(weight), &line);
        uint64_t *sum = table_insert(&folder->lines, line.data, line.length, sizeof(*sum), NULL);
        *sum += *weight;
    }
}

static int compare_lines(const void *left, const void *right)
{
    return strcmp(table_key(*(const void *const *)left), table_key(*(const void *const *)right));
}

static void write_lines(const struct table *lines, uint64_t unit, struct sink *sink)
{
    AUTO_FREE const uint64_t **sorted = xcalloc(table_count(lines), sizeof(*sorted));
    size_t count = 0;
    TABLE_FOREACH (uint64_t, weight, lines)
        sorted[count++] = weight;
    qsort(sorted, count, sizeof(*sorted), compare_lines);
    for (size_t i = 0; i < count; i++) {
        buffer_append_string(&sink->text, table_key(sorted[i]));
        buffer_append_char(&sink->text, ' ');
        buffer_append_uint(&sink->text, *sorted[i] / unit);
        buffer_append_char(&sink->text, '\n');
        sink_drain(sink);
    }
}

int folded_export(struct input *input, struct sink *sink, struct error *error)
{
    if (input_read_all(input, error) < 0)
        return error_code(error);
    const struct measure *measure = input_one_measure(input);
    if (!measure)
        return 0;
    uint64_t unit = measure->is_time && measure->divisor >= UNIT_MIN ? measure->divisor : 1;
    if (measure->is_time)
        terminal_say("a count of 1 stands for %s", duration_format(unit).text);

    CLEANUP(folder_done) struct folder folder = {.tree.grain = CALLTREE_FUNCTION};
    fold(&folder, &input->profile, measure);
    write_lines(&folder.lines, unit, sink);
    return 0;
}
