/* The text of `perf script -F +pid`: a heading for each sample, and then its frames, leaf first. */
#include "client/views/formats.h"

#include "proto/base/duration.h"
#include "proto/base/text.h"
#include "proto/query/symbols.h"

#include <inttypes.h>
#include <sys/param.h>

/* Waits become about this many samples at most; beyond that, each stands for longer. */
#define WAIT_PIECES_MAX 1000000
/* About how long a heading is, without the thread's name. */
#define HEADING_BYTES 64

struct script {
    struct frame_symbols symbols;
    struct symbol_path path;
    struct buffer *lines; /* by symbol */
    size_t n_lines, lines_capacity;
    struct timed_sample *samples;
    size_t n_samples, samples_capacity;
};

static void script_done(struct script *script)
{
    ARRAY_FOREACH (line, script->lines, script->n_lines)
        buffer_done(line);
    free(script->lines);
    free(script->path.symbols);
    free(script->samples);
    frame_symbols_done(&script->symbols);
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

/* Readers drop a name that begins with a parenthesis, cut one at its first, and end a module at
 * its first. They know Go's "pkg.(*T).f", and nothing is lost with the last pair of "operator()".
 */
static void replace_parentheses(char *text)
{
    if (text[0] != '(' && strstr(text, ".(") && strstr(text, ")."))
        return;
    for (char *at = text;
         (at = strpbrk(at, "()")) && !(at - text >= 8 && text_equal(at - 8, "operator()"));)
        *at = *at == '(' ? '{' : '}';
}

/* Readers take a final "+0x1c" for an offset, and cut it. */
static void append_function(struct buffer *out, const char *name)
{
    size_t start = out->length;
    text_append_printable(out, name);
    replace_parentheses(buffer_string(out) + start);
    const char *digits = text_after(strrchr(name, '+') ?: "", "+0x");
    if (digits && digits[strspn(digits, "0123456789abcdef")] == '\0')
        buffer_append_string(out, "+0x0");
}

static struct buffer frame_line(const struct frame_symbol *symbol)
{
    const struct stream_frame *frame = symbol->frame;
    struct buffer line = {0};
    buffer_printf(&line, "\t%16" PRIx64 " ", frame->address);
    append_function(&line, frame_label(frame));
    buffer_append_string(&line, " (");
    size_t module = line.length;
    append_word(&line, symbol->kind == SYMBOL_KERNEL ? "[kernel.kallsyms]"
                                                     : frame->module->path ?: frame->module->name);
    replace_parentheses(buffer_string(&line) + module);
    buffer_append_string(&line, ")\n");
    return line;
}

/* Sets the path, and makes the lines that it needs. */
static void trace(struct script *script, const struct sample_key *key)
{
    frame_symbols_trace_marked(&script->symbols, key, 0, SIZE_MAX, &script->path);
    for (size_t symbol = script->n_lines; symbol < script->symbols.count; symbol++)
        *ARRAY_PUSH(script->lines, script->n_lines, script->lines_capacity) =
            frame_line(&script->symbols.items[symbol]);
}

static double size_of(struct script *script, const struct sample_key *key)
{
    size_t size =
        HEADING_BYTES + ALLOWANCE_FRAME_COST * sample_key_depth(key) + strlen(key->thread->comm);
    trace(script, key);
    ARRAY_FOREACH (symbol, script->path.symbols, script->path.length)
        size += script->lines[*symbol].length;
    return (double)size;
}

/* Pays for the samples as they are. Returns the shortest pieces that the rest would pay for. */
static uint64_t pay_for_samples(struct script *script, const struct profile *profile,
                                const struct measure *measure)
{
    double size_by_wait = 0;
    FOREACH_BUCKET (bucket, &profile->buckets) {
        if (bucket->key.measure != measure || allowance_is_spent(profile->allowance))
            continue;
        double size = size_of(script, &bucket->key);
        allowance_spend(profile->allowance, ACCOUNT_SAMPLES, size * (double)bucket->samples);
        if (bucket->key.off_cpu)
            size_by_wait += size * (double)bucket->weight;
    }
    double room = MAX(allowance_left(profile->allowance, ACCOUNT_SAMPLES), 1);
    return (uint64_t)MIN(size_by_wait / room, (double)STREAM_AMOUNT_MAX);
}

/* Most readers count samples and ignore their weights, so a wait is cut into pieces of one timer
 * period, or of SHORTEST. Returns that length, or 0 if there is no timer to match. */
static uint64_t piece_length(const struct input *input, const struct measure *measure,
                             uint64_t shortest)
{
    struct span timer;
    struct span_cursor timers =
        span_enter(span_member(input_session_member(input, "config"), "timers"));
    if (!measure->is_time || !span_next_element(&timers, &timer))
        return 0;
    uint64_t period = MIN(span_uint(span_member(timer, "period")), STREAM_AMOUNT_MAX);
    return MAX(MAX(period, shortest), measure->off_cpu / WAIT_PIECES_MAX + 1);
}

static int compare_times(const void *left, const void *right)
{
    uint64_t left_time = ((const struct timed_sample *)left)->time;
    uint64_t right_time = ((const struct timed_sample *)right)->time;
    return compare_numbers(left_time, right_time);
}

static void choose_samples(struct script *script, const struct input *input,
                           const struct measure *measure)
{
    uint64_t length =
        piece_length(input, measure, pay_for_samples(script, &input->store.profile, measure));
    if (allowance_is_spent(input->store.profile.allowance))
        return;
    ARRAY_FOREACH (sample, input->store.timeline, input->store.n_timed) {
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

static void write_sample(struct script *script, const struct timed_sample *sample, uint64_t start,
                         struct sink *sink)
{
    struct buffer *out = &sink->text;
    const struct sample_key *key = &sample->bucket->key;
    uint64_t time = start + sample->time;
    append_comm(out, key->thread->comm);
    buffer_printf(out, " %u/%u [%03u] %" PRIu64 ".%06" PRIu64 ": %10" PRIu64 " ", key->thread->pid,
                  key->thread->tid, sample->cpu, time / SECOND, time % SECOND / MICROSECOND,
                  sample->weight);
    append_word(out, event_name(key->measure));
    buffer_append_string(out, ": \n");
    trace(script, key);
    for (size_t depth = script->path.length; depth > 0; depth--) {
        const struct buffer *line = &script->lines[script->path.symbols[depth - 1]];
        buffer_append(out, line->data, line->length);
        sink_drain(sink);
    }
    buffer_append_char(out, '\n');
}

int perf_script_export(struct input *input, struct sink *sink, struct error *error)
{
    input->store.wants.timeline = true;
    if (input_read_all(input, error) < 0)
        return error_code(error);
    const struct measure *measure = input_one_measure(input);
    if (!measure)
        return 0;
    CLEANUP(script_done)
    struct script script = {{GRAIN_ADDRESS, .allowance = input->store.profile.allowance}};
    choose_samples(&script, input, measure);
    uint64_t start = span_uint(input_session_member(input, "start"));
    ARRAY_FOREACH (sample, script.samples, script.n_samples)
        write_sample(&script, sample, start, sink);
    return 0;
}
