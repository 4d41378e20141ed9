/* The text of `perf script -F +pid`: a heading for each sample, and then its frames, leaf first. */
#include "client/views/formats.h"

#include "proto/profile/calltree.h"
#include "proto/util/duration.h"
#include "proto/util/text.h"

#include <inttypes.h>
#include <sys/param.h>

/* Waits become about this many samples at most; beyond that, each stands for longer. */
#define WAIT_PIECES_MAX 1000000

struct script {
    struct calltree tree;
    uint32_t *leaves; /* by bucket */
    char **lines;     /* by symbol */
    struct timed_sample *samples;
    size_t n_samples, samples_capacity;
};

static void script_done(struct script *script)
{
    ARRAY_FOREACH (line, script->lines, script->tree.n_symbols)
        free(*line);
    free(script->lines);
    free(script->leaves);
    free(script->samples);
    calltree_done(&script->tree);
}

/* For the fields that readers end at a space. */
static void append_word(struct buffer *out, const char *text)
{
    size_t start = out->length;
    text_append_printable(out, text);
    for (char *at = buffer_string(out) + start; (at = strchr(at, ' '));)
        *at = '_';
}

/* Readers drop a line that starts with "#", and need two characters before the first space. */
static void append_comm(struct buffer *out, const char *comm)
{
    if (comm[0] == '#' || comm[0] == ' ' || strlen(comm) < 2 ||
        text_character_length(comm, strlen(comm)) == strlen(comm))
        buffer_append_char(out, ':');
    text_append_printable(out, comm[0] ? comm : "unnamed");
}

static char *frame_line(const struct symbol *symbol)
{
    const struct stream_frame *frame = symbol->frame;
    struct buffer line = {0};
    buffer_printf(&line, "\t%16" PRIx64 " ", frame->address);
    text_append_printable(&line, frame->function);
    buffer_append_string(&line, " (");
    append_word(&line, symbol->kind == SYMBOL_KERNEL ? "[kernel.kallsyms]"
                                                     : frame->module->path ?: frame->module->name);
    buffer_append_string(&line, ")\n");
    return buffer_string(&line);
}

static void name_stacks(struct script *script, const struct profile *profile)
{
    script->leaves = xcalloc(table_count(&profile->buckets), sizeof(*script->leaves));
    TABLE_FOREACH (struct bucket, bucket, &profile->buckets)
        script->leaves[bucket->index] = calltree_add_marked(&script->tree, &bucket->key);
    script->lines = xcalloc(script->tree.n_symbols, sizeof(*script->lines));
    for (size_t i = 0; i < script->tree.n_symbols; i++)
        script->lines[i] = frame_line(&script->tree.symbols[i]);
}

/* Most readers count samples and ignore their weights, so a wait is cut into pieces of one timer
 * period. Returns that length, or 0 if there is no timer to match. */
static uint64_t piece_length(const struct input *input, const struct measure *measure)
{
    struct span timer;
    struct span_cursor timers =
        span_enter(span_member(input_session_member(input, "config"), "timers"));
    if (!measure->is_time || !span_next_element(&timers, &timer))
        return 0;
    return MAX(span_uint(span_member(timer, "period")), measure->off_cpu / WAIT_PIECES_MAX + 1);
}

static int compare_times(const void *left, const void *right)
{
    uint64_t left_time = ((const struct timed_sample *)left)->time;
    uint64_t right_time = ((const struct timed_sample *)right)->time;
    return (left_time > right_time) - (left_time < right_time);
}

static void choose_samples(struct script *script, const struct input *input,
                           const struct measure *measure)
{
    uint64_t length = piece_length(input, measure);
    ARRAY_FOREACH (sample, input->timeline, input->n_timed) {
        if (sample->bucket->key.measure != measure)
            continue;
        struct timed_sample rest = *sample;
        while (rest.bucket->key.off_cpu && length > 0 && rest.time >= length &&
               rest.weight > length + length / 2) {
            *ARRAY_PUSH(script->samples, script->n_samples, script->samples_capacity) =
                (struct timed_sample){rest.bucket, rest.time, length, rest.cpu};
            rest.time -= length;
            rest.weight -= length;
        }
        *ARRAY_PUSH(script->samples, script->n_samples, script->samples_capacity) = rest;
    }
    if (script->n_samples > 0)
        qsort(script->samples, script->n_samples, sizeof(*script->samples), compare_times);
}

static const char *event_name(const struct measure *measure)
{
    if (!measure->is_time)
        return measure->name;
    return measure->off_cpu > 0 ? "wall-clock" : "cpu-clock";
}

static void write_sample(const struct script *script, const struct timed_sample *sample,
                         uint64_t start, struct buffer *out)
{
    const struct sample_key *key = &sample->bucket->key;
    uint64_t time = start + sample->time;
    append_comm(out, key->thread->comm);
    buffer_printf(out, " %u/%u [%03u] %" PRIu64 ".%06" PRIu64 ": %10" PRIu64 " ", key->thread->pid,
                  key->thread->tid, sample->cpu, time / SECOND, time % SECOND / MICROSECOND,
                  sample->weight);
    append_word(out, event_name(key->measure));
    buffer_append_string(out, ": \n");
    const struct call_node *nodes = script->tree.nodes;
    for (uint32_t node = script->leaves[sample->bucket->index]; node != CALLTREE_ROOT;
         node = nodes[node].parent)
        buffer_append_string(out, script->lines[nodes[node].symbol]);
    buffer_append_char(out, '\n');
}

int perf_script_export(struct input *input, struct sink *sink, struct error *error)
{
    input->keeps_timeline = true;
    if (input_read_all(input, error) < 0)
        return error_code(error);
    const struct measure *measure = input_one_measure(input);
    if (!measure)
        return 0;
    CLEANUP(script_done) struct script script = {.tree.grain = CALLTREE_ADDRESS};
    name_stacks(&script, &input->profile);
    choose_samples(&script, input, measure);
    uint64_t start = span_uint(input_session_member(input, "start"));
    ARRAY_FOREACH (sample, script.samples, script.n_samples) {
        write_sample(&script, sample, start, &sink->text);
        sink_drain(sink);
    }
    return 0;
}
