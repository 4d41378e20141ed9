/* Folded stacks: a line for each distinct stack, as "thread;outer;inner count", in sorted order.
 * Lines are sorted by a few frames at a time, so only one at a time is spelled out. */
#include "client/views/formats.h"

#include "client/cli/terminal.h"
#include "proto/base/duration.h"
#include "proto/base/text.h"
#include "proto/config/types.h"
#include "proto/query/symbols.h"

#include <sys/param.h>

/* Most names are no longer than this, and a copy of a fixed size is the quickest. */
#define SHORT_NAME 32
#define WINDOW_FRAMES 16
/* Sorting a frame takes as long as writing this many bytes. */
#define SORTING_COST 4

struct line {
    const struct bucket *bucket; /* null once it is merged into another */
    const struct buffer *comm;
    uint64_t weight;
    size_t length;                  /* up to its count */
    uint32_t window[WINDOW_FRAMES]; /* the ranks of the frames that are being compared, or 0 */
};

struct folder {
    struct frame_symbols symbols;
    struct symbol_path path;
    struct table comms; /* a thread's name: its struct buffer, spelled */
    struct line *lines; /* one for each bucket */
    size_t n_lines, lines_capacity;
    struct buffer *names; /* by symbol */
    size_t n_names, names_capacity;
    uint32_t *ranks; /* by word, from 1 in the order of their text */
};

static void folder_done(struct folder *folder)
{
    ARRAY_FOREACH (name, folder->names, folder->n_names)
        buffer_done(name);
    TABLE_FOREACH (struct buffer, comm, &folder->comms)
        buffer_done(comm);
    table_done(&folder->comms);
    free(folder->lines);
    free(folder->names);
    free(folder->ranks);
    free(folder->path.symbols);
    frame_symbols_done(&folder->symbols);
}

/* The name ends with the separator, which the format has no way to escape. */
static struct buffer spell_name(const char *text)
{
    struct buffer name = {0};
    text_append_printable(&name, text[0] ? text : "[unnamed]");
    for (char *at = buffer_string(&name); (at = strchr(at, ';'));)
        *at = ':';
    buffer_append_char(&name, ';');
    memset(buffer_reserve(&name, SHORT_NAME), 0, SHORT_NAME);
    return name;
}

static void add_line(struct folder *folder, const struct bucket *bucket)
{
    const char *comm = bucket->key.thread->comm;
    struct buffer *spelled = TABLE_INSERT(&folder->comms, comm, struct buffer, NULL);
    if (!spelled->data)
        *spelled = spell_name(comm);
    frame_symbols_trace_marked(&folder->symbols, &bucket->key, 0, SIZE_MAX, &folder->path);
    for (size_t symbol = folder->n_names; symbol < folder->symbols.count; symbol++)
        *ARRAY_PUSH(folder->names, folder->n_names, folder->names_capacity) =
            spell_name(frame_label(folder->symbols.items[symbol].frame));
    size_t length = spelled->length;
    ARRAY_FOREACH (symbol, folder->path.symbols, folder->path.length)
        length += folder->names[*symbol].length;
    *ARRAY_PUSH(folder->lines, folder->n_lines, folder->lines_capacity) =
        (struct line){bucket, spelled, bucket->weight, length};
}

/* A name is two words, which sort apart: with its separator, and as the last of a line. */
static uint32_t word_of(uint32_t symbol, bool is_last)
{
    return 2 * symbol + is_last;
}

static int compare_words(const void *left_pointer, const void *right_pointer, void *user)
{
    const struct buffer *names = user;
    uint32_t left = *(const uint32_t *)left_pointer;
    uint32_t right = *(const uint32_t *)right_pointer;
    size_t left_length = names[left / 2].length - left % 2;
    size_t right_length = names[right / 2].length - right % 2;
    return memcmp(names[left / 2].data, names[right / 2].data, MIN(left_length, right_length))
               ?: compare_numbers(left_length, right_length);
}

static void rank_words(struct folder *folder)
{
    uint32_t n_words = word_of(folder->n_names, false);
    AUTO_FREE uint32_t *words = xcalloc(n_words, sizeof(*words));
    for (uint32_t word = 0; word < n_words; word++)
        words[word] = word;
    qsort_r(words, n_words, sizeof(*words), compare_words, folder->names);
    folder->ranks = xcalloc(n_words, sizeof(*folder->ranks));
    for (uint32_t i = 0, rank = 0; i < n_words; i++) {
        rank += i == 0 || compare_words(&words[i - 1], &words[i], folder->names) != 0;
        folder->ranks[words[i]] = rank;
    }
}

static void move_window(struct folder *folder, struct line *line, size_t depth)
{
    struct symbol_path *path = &folder->path;
    /* One more frame shows whether the window's last is the line's. */
    frame_symbols_trace_marked(&folder->symbols, &line->bucket->key, depth,
                               depth + WINDOW_FRAMES + 1, path);
    for (size_t i = 0; i < WINDOW_FRAMES; i++)
        line->window[i] =
            i < path->length ? folder->ranks[word_of(path->symbols[i], i + 1 == path->length)] : 0;
}

static int compare_lines(const void *left_pointer, const void *right_pointer)
{
    const struct line *left = left_pointer;
    const struct line *right = right_pointer;
    int order = left->comm == right->comm ? 0 : strcmp(left->comm->data, right->comm->data);
    size_t i = 0;
    while (i < WINDOW_FRAMES - 1 && left->window[i] == right->window[i])
        i++;
    return order ?: compare_numbers(left->window[i], right->window[i]);
}

/* How many of LINES, from the first on, are alike as far as their windows. */
static size_t count_alike(const struct line *lines, size_t count)
{
    size_t n_alike = 1;
    while (n_alike < count && compare_lines(lines, &lines[n_alike]) == 0)
        n_alike++;
    return n_alike;
}

static void merge_lines(struct line *lines, size_t count)
{
    ARRAY_FOREACH (line, lines + 1, count - 1) {
        lines->weight += line->weight;
        line->bucket = NULL;
    }
}

/* LINES have the same frames up to DEPTH. Those that are alike to their end are merged. */
static void sort_lines(struct folder *folder, struct line *lines, size_t count, size_t depth)
{
    ARRAY_FOREACH (line, lines, count)
        move_window(folder, line, depth);
    if (count_alike(lines, count) < count)
        qsort(lines, count, sizeof(*lines), compare_lines);
    for (size_t n_alike = 0; count > 0; lines += n_alike, count -= n_alike) {
        n_alike = count_alike(lines, count);
        if (n_alike > 1 && lines->window[WINDOW_FRAMES - 1] != 0)
            sort_lines(folder, lines, n_alike, depth + WINDOW_FRAMES);
        else
            merge_lines(lines, n_alike);
    }
}

/* Returns whether the lines can be written. */
static bool fold(struct folder *folder, const struct profile *profile,
                 const struct measure *measure)
{
    FOREACH_BUCKET (bucket, &profile->buckets)
        if (bucket->key.measure == measure &&
            allowance_spend(profile->allowance, ACCOUNT_STACKS,
                            (double)(SORTING_COST * sample_key_depth(&bucket->key))))
            add_line(folder, bucket);
    if (folder->n_lines == 0 || allowance_is_spent(profile->allowance))
        return false;
    rank_words(folder);
    sort_lines(folder, folder->lines, folder->n_lines, 0);
    double size = 0;
    ARRAY_FOREACH (line, folder->lines, folder->n_lines)
        if (line->bucket)
            size += (double)(line->length + (ALLOWANCE_FRAME_COST - SORTING_COST) *
                                                sample_key_depth(&line->bucket->key));
    return allowance_spend(profile->allowance, ACCOUNT_STACKS, size);
}

/* It may write up to SHORT_NAME bytes past the end that it returns. */
static char *copy_name(char *to, struct buffer name)
{
    if (name.length <= SHORT_NAME)
        memcpy(to, name.data, SHORT_NAME);
    else
        memcpy(to, name.data, name.length);
    return to + name.length;
}

static void write_line(struct folder *folder, const struct line *line, uint64_t unit,
                       struct buffer *out)
{
    frame_symbols_trace_marked(&folder->symbols, &line->bucket->key, 0, SIZE_MAX, &folder->path);
    const struct symbol_path path = folder->path;
    const struct buffer *names = folder->names;
    char *end = copy_name(buffer_reserve(out, line->length + SHORT_NAME), *line->comm);
    ARRAY_FOREACH (symbol, path.symbols, path.length)
        end = copy_name(end, names[*symbol]);
    end[-1] = ' ';
    out->length += line->length;
    buffer_append_uint(out, line->weight / unit);
    buffer_append_char(out, '\n');
}

int folded_export(struct input *input, struct sink *sink, struct error *error)
{
    if (input_read_all(input, error) < 0)
        return error_code(error);
    const struct measure *measure = input_one_measure(input);
    CLEANUP(folder_done)
    struct folder folder = {
        {GRAIN_FUNCTION, .across_modules = true, .allowance = input->store.profile.allowance}};
    if (!measure || !fold(&folder, &input->store.profile, measure))
        return 0;
    /* A common divisor shorter than any timer's period is chance, and no unit. */
    uint64_t unit = measure->is_time && measure->divisor >= TIMER_PERIOD_MIN ? measure->divisor : 1;
    if (measure->is_time)
        terminal_say("a count of 1 stands for %s", duration_format(unit).text);
    ARRAY_FOREACH (line, folder.lines, folder.n_lines) {
        if (line->bucket)
            write_line(&folder, line, unit, &sink->text);
        sink_drain(sink);
    }
    return 0;
}
