/* A trace for Perfetto. Events are written as they are read; stalls and samples wait for the end,
 * when their frames have their final names. */
#include "client/views/perfetto/tracks.h"

#include "client/cli/terminal.h"
#include "proto/base/duration.h"
#include "proto/base/json/write.h"
#include "proto/query/calltree.h"

#include <sys/param.h>

/* A longer gap between two samples means that the thread was not running. */
#define JITTER_MAX MILLISECOND

struct chart {
    struct tracks *tracks;
    struct calltree tree;
    uint32_t *leaves;   /* by bucket; the root until it is added */
    uint32_t *entering; /* the nodes to open, innermost first */
    size_t entering_capacity;
};

static void chart_done(struct chart *chart)
{
    calltree_done(&chart->tree);
    free(chart->leaves);
    free(chart->entering);
}

static const char *name_of(const struct chart *chart, uint32_t node)
{
    return frame_label(calltree_symbol(&chart->tree, node)->frame);
}

static void put_stack(struct chart *chart, const char *key, const struct sample_key *where)
{
    struct buffer *out = chart->tracks->out;
    json_open(out, key, '[');
    uint32_t node = calltree_add(&chart->tree, where);
    for (; node != CALLTREE_ROOT && allowance_covers_frame(chart->tracks->allowance, out->length);
         node = chart->tree.nodes[node].parent)
        json_put_string(out, NULL, name_of(chart, node));
    json_close(out, ']');
}

static void put_thread(struct buffer *out, const char *key, const struct stream_thread *thread)
{
    AUTO_FREE char *label = thread ? xasprintf("%s (%u)", thread->comm, thread->tid) : NULL;
    json_put_string(out, key, label);
}

static void put_stall_facts(struct buffer *out, const struct stall *stall)
{
    json_put_uint(out, "blocked", stall->blocked);
    json_put_uint(out, "runnable", stall->runnable);
    json_put_string(out, "syscall", stall->syscall);
    json_put_string(out, "descriptor", stall->descriptor);
    json_put_string(out, "lock", stall->is_for_gil ? "gil" : NULL);
    if (stall->interrupt) {
        AUTO_FREE char *label = xasprintf("interrupt (%s)", stall->interrupt);
        json_put_string(out, "waker", label);
    } else {
        put_thread(out, "waker", stall->waker.thread);
    }
    put_thread(out, "hog", stall->hog.thread);
}

static void put_stall(struct chart *chart, const struct stall *stall)
{
    struct tracks *tracks = chart->tracks;
    tracks_open_slice(tracks, tracks_timeline(tracks, stall->where.thread, 0), LANE_STALLS, "stall",
                      stall->time - MIN(stall->time, stall->duration), stall->time);
    json_open(tracks->out, "args", '{');
    put_stall_facts(tracks->out, stall);
    put_stack(chart, "stack", &stall->where);
    if (stall->waker.ustack)
        put_stack(chart, "waker_stack", &(struct sample_key){.ustack = stall->waker.ustack});
    json_close(tracks->out, '}');
    tracks_close_event(tracks);
}

/* Ends and begins slices so that NODE's stack is the open one. A parent's number is below its
 * children's, so stepping up from the higher of two nodes finds what they share. The beginnings
 * come a nanosecond after the ends, so that no reader has to guess their order. */
static void move_to(struct chart *chart, struct timeline *timeline, uint32_t node, uint64_t time)
{
    const struct call_node *nodes = chart->tree.nodes;
    if (!nodes)
        return;
    size_t n_entering = 0;
    uint32_t leaving = timeline->node;
    timeline->node = node;
    while (leaving != node && !allowance_is_spent(chart->tracks->allowance)) {
        if (leaving > node) {
            tracks_open_event(chart->tracks, timeline, LANE_SAMPLES, "E", name_of(chart, leaving),
                              time);
            tracks_close_event(chart->tracks);
            leaving = nodes[leaving].parent;
        } else {
            *ARRAY_PUSH(chart->entering, n_entering, chart->entering_capacity) = node;
            node = nodes[node].parent;
        }
    }
    while (n_entering > 0 && !allowance_is_spent(chart->tracks->allowance)) {
        tracks_open_event(chart->tracks, timeline, LANE_SAMPLES, "B",
                          name_of(chart, chart->entering[--n_entering]), time + 1);
        tracks_close_event(chart->tracks);
    }
}

static void end_run(struct chart *chart, struct timeline *timeline)
{
    move_to(chart, timeline, CALLTREE_ROOT, timeline->node_until);
    tracks_set_state(chart->tracks, timeline, NULL, timeline->node_until);
}

/* A sample covers the time that it weighs, and joins the one before unless there is a clear gap. */
static void put_timed_sample(struct chart *chart, struct timeline *timeline,
                             const struct timed_sample *sample)
{
    const struct sample_key *key = &sample->bucket->key;
    uint64_t start = sample->time - MIN(sample->time, sample->weight);
    if (sample->time <= MAX(timeline->node_until, start) + 1)
        return;
    if (start > timeline->node_until + MIN(sample->weight / 2, JITTER_MAX))
        end_run(chart, timeline);
    else
        start = timeline->node_until;
    uint32_t *leaf = &chart->leaves[sample->bucket->index];
    *leaf = *leaf ?: calltree_add_marked(&chart->tree, key);
    move_to(chart, timeline, *leaf, start);
    if (key->measure->off_cpu > 0 && !timeline->has_switches)
        tracks_set_state(chart->tracks, timeline, key->off_cpu ? "waiting" : "running", start);
    timeline->node_until = sample->time;
}

static void put_counted_sample(struct chart *chart, struct timeline *timeline,
                               const struct timed_sample *sample)
{
    struct tracks *tracks = chart->tracks;
    tracks_open_event(tracks, timeline, LANE_SAMPLES, "i", "sample", sample->time);
    json_put_string(tracks->out, "s", "t");
    json_open(tracks->out, "args", '{');
    json_put_string(tracks->out, "measure", sample->bucket->key.measure->name);
    json_put_uint(tracks->out, "weight", sample->weight);
    put_stack(chart, "stack", &sample->bucket->key);
    json_close(tracks->out, '}');
    tracks_close_event(tracks);
}

static void put_stalls_and_samples(struct chart *chart, const struct store *store)
{
    struct allowance *allowance = chart->tracks->allowance;
    chart->leaves = xcalloc(store->profile.buckets.count, sizeof(*chart->leaves));
    ARRAY_FOREACH (stall, store->stalls, store->n_stalls) {
        allowance_earn_again(allowance, store->n_stalls + store->n_timed);
        put_stall(chart, stall);
    }
    ARRAY_FOREACH (sample, store->timeline, store->n_timed) {
        allowance_earn_again(allowance, store->n_stalls + store->n_timed);
        const struct sample_key *key = &sample->bucket->key;
        struct timeline *timeline = tracks_timeline(chart->tracks, key->thread, sample->cpu);
        if (key->measure->is_time)
            put_timed_sample(chart, timeline, sample);
        else
            put_counted_sample(chart, timeline, sample);
    }
    TABLE_FOREACH (struct timeline, timeline, &chart->tracks->timelines) {
        allowance_earn_again(allowance, table_count(&chart->tracks->timelines));
        end_run(chart, timeline);
    }
}

static int read_records(struct tracks *tracks, struct error *error)
{
    struct input *input = tracks->input;
    struct stream_record record;
    int result;
    while ((result = input_next(input, &record, error)) > 0) {
        bool is_copied = record.type == RECORD_EVENT || record.type == RECORD_LOST;
        if (is_copied && reader_check_encoding(input->reader, &record, error) < 0)
            return error_code(error);
        if (record.type == RECORD_EVENT)
            tracks_take_event(tracks, &record);
        else if (record.type == RECORD_LOST)
            tracks_take_loss(tracks, &record);
        else if (record_gap(&record) > 0)
            tracks_take_gap(tracks, &record);
        else if (record_is_plain_note(&record))
            terminal_note(record.json);
    }
    return result;
}

int perfetto_export(struct input *input, struct sink *sink, struct error *error)
{
    CLEANUP(tracks_done)
    struct tracks tracks = {.input = input,
                            .sink = sink,
                            .out = &sink->text,
                            .allowance = input->store.profile.allowance};
    CLEANUP(chart_done)
    struct chart chart = {.tracks = &tracks,
                          .tree = {{GRAIN_FUNCTION, .allowance = tracks.allowance}}};
    input->store.wants = (struct store_wants){.timeline = true, .stalls = true};
    json_open(tracks.out, NULL, '{');
    json_open(tracks.out, "traceEvents", '[');
    if (read_records(&tracks, error) < 0)
        return error_code(error);
    tracks_finish_events(&tracks, input->store.last_time);
    put_stalls_and_samples(&chart, &input->store);
    tracks_put_coverage(&tracks);
    tracks_put_names(&tracks);
    buffer_append_string(tracks.out, "\n]}\n");
    return 0;
}
