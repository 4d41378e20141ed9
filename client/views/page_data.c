/* Long tables are flat arrays of numbers, with a fixed count for each row, to keep the page small:
 *
 *   nodes    parent, symbol
 *   buckets  node, thread, queue (0 for none, else from 1), measure, off-CPU
 *   entries  bucket, microseconds since the entry before, weight in its measure's unit
 */
#include "client/views/page_data.h"

#include "proto/base/duration.h"
#include "proto/base/json/write.h"
#include "proto/base/text.h"
#include "proto/query/calltree.h"
#include "proto/query/stream/resolve.h"

#include <sys/param.h>

/* More than any screen has pixels across. A stack's samples in one slice become one entry. */
#define TIME_SLICES 4096

struct builder {
    struct calltree tree;
    struct table threads; /* pid, tid and name: struct numbered_thread */
    struct buffer *out;
};

struct numbered_thread {
    const struct stream_thread *thread;
    uint32_t index;
};

static uint32_t number_thread(struct builder *builder, const struct stream_thread *thread)
{
    const uintptr_t key[] = {thread->pid, thread->tid, (uintptr_t)thread->comm};
    struct numbered_thread *known =
        TABLE_INSERT(&builder->threads, key, struct numbered_thread, NULL);
    if (!known->thread)
        *known = (struct numbered_thread){thread, table_count(&builder->threads) - 1};
    return known->index;
}

static void put_buckets(struct builder *builder, const struct profile *profile)
{
    struct buffer *out = builder->out;
    json_open(out, "buckets", '[');
    FOREACH_BUCKET (bucket, &profile->buckets) {
        const struct sample_key *key = &bucket->key;
        json_put_uint(out, NULL, calltree_add(&builder->tree, key));
        json_put_uint(out, NULL, number_thread(builder, key->thread));
        json_put_uint(out, NULL, key->queue ? key->queue->index + 1 : 0);
        json_put_uint(out, NULL, key->measure->index);
        json_put_uint(out, NULL, key->off_cpu);
    }
    json_close(out, ']');
}

static uint64_t unit_of(const struct measure *measure)
{
    return MAX(measure->divisor, 1);
}

/* Returns how many of ENTRIES it filled. A wait longer than a slice keeps its own entry. */
static size_t merge_timeline(const struct input *input, struct timed_sample *entries)
{
    uint64_t slice = (input->store.last_time - input->store.first_time) / TIME_SLICES + 1;
    AUTO_FREE struct timed_sample **latest =
        xcalloc(input->store.profile.buckets.count, sizeof(*latest));
    size_t count = 0;
    ARRAY_FOREACH (sample, input->store.timeline, input->store.n_timed) {
        struct timed_sample **entry = &latest[sample->bucket->index];
        bool is_long = sample->bucket->key.off_cpu && sample->weight > slice;
        if (!is_long && *entry && (*entry)->time / slice == sample->time / slice) {
            (*entry)->weight += sample->weight;
        } else {
            *entry = &entries[count++];
            **entry = *sample;
        }
    }
    return count;
}

static void put_entries(struct buffer *out, const struct input *input)
{
    AUTO_FREE struct timed_sample *entries = xcalloc(input->store.n_timed, sizeof(*entries));
    size_t count = merge_timeline(input, entries);
    int64_t previous = 0;
    json_open(out, "entries", '[');
    ARRAY_FOREACH (entry, entries, count) {
        int64_t time = (int64_t)(entry->time / MICROSECOND);
        json_put_uint(out, NULL, entry->bucket->index);
        json_put_int(out, NULL, time - previous);
        json_put_uint(out, NULL, entry->weight / unit_of(entry->bucket->key.measure));
        previous = time;
    }
    json_close(out, ']');
}

static void put_vocabulary(struct buffer *out, const struct profile *profile)
{
    json_open(out, "measures", '[');
    TABLE_FOREACH (struct measure, measure, &profile->measures) {
        json_open(out, NULL, '{');
        json_put_string(out, "name", measure->name);
        json_put_bool(out, "is_time", measure->is_time);
        json_put_bool(out, "is_duration", measure->unit->is_duration);
        json_put_uint(out, "samples", measure->samples);
        json_put_uint(out, "unit", unit_of(measure));
        json_close(out, '}');
    }
    json_close(out, ']');
    json_open(out, "queues", '[');
    TABLE_FOREACH (struct queue, queue, &profile->queues)
        json_put_string(out, NULL, queue->name);
    json_close(out, ']');
}

static void put_recording(struct builder *builder, const char *key, const struct input *input)
{
    struct buffer *out = builder->out;
    const struct quality *quality = reader_quality(input->reader);
    AUTO_BUFFER struct buffer text = {0};
    builder->tree.symbols.allowance = input->store.profile.allowance;
    json_open(out, key, '{');
    json_put_string(out, "name", text_equal(input->path, "-") ? "profile" : basename(input->path));
    json_put_string(out, "started", span_string(input_session_member(input, "wall_start"), &text));
    buffer_clear(&text);
    quality_describe(quality, &text);
    if (quality->is_damaged)
        buffer_append_string(&text, "; the recording is damaged, and this is the part before that");
    else if (!quality->has_summary)
        buffer_append_string(&text, "; the recording is truncated");
    json_put_string(out, "quality", buffer_string(&text));
    json_put_uint(out, "first", MAX(input->store.first_time, input->selection.filter.from));
    json_put_uint(out, "last",
                  MIN(input->store.last_time, input->selection.filter.to ?: UINT64_MAX));
    put_vocabulary(out, &input->store.profile);
    put_buckets(builder, &input->store.profile);
    put_entries(out, input);
    json_close(out, '}');
}

static void put_stalls(struct builder *builder, const struct store *store)
{
    struct buffer *out = builder->out;
    json_open(out, "stalls", '[');
    ARRAY_FOREACH (stall, store->stalls, store->n_stalls) {
        json_open(out, NULL, '{');
        json_put_uint(out, "time", stall->time);
        json_put_uint(out, "duration", stall->duration);
        json_put_uint(out, "thread", number_thread(builder, stall->where.thread));
        json_put_uint(out, "node", calltree_add(&builder->tree, &stall->where));
        if (stall->waker.ustack)
            json_put_uint(
                out, "waker_node",
                calltree_add(&builder->tree, &(struct sample_key){.ustack = stall->waker.ustack}));
        stall_put_facts(out, stall);
        json_close(out, '}');
    }
    json_close(out, ']');
}

static void put_tree(struct buffer *out, const struct calltree *tree)
{
    json_open(out, "symbols", '[');
    ARRAY_FOREACH (symbol, tree->symbols.items, tree->symbols.count) {
        json_open(out, NULL, '[');
        json_put_string(out, NULL, frame_label(symbol->frame));
        json_put_string(out, NULL, symbol->frame->module->name);
        json_put_uint(out, NULL, symbol->kind);
        json_put_string(out, NULL, symbol->frame->file);
        json_close(out, ']');
    }
    json_close(out, ']');
    json_open(out, "nodes", '[');
    ARRAY_FOREACH (node, tree->nodes, tree->n_nodes) {
        json_put_uint(out, NULL, node->parent);
        json_put_uint(out, NULL, node->symbol);
    }
    json_close(out, ']');
}

static void put_threads(struct buffer *out, const struct table *threads)
{
    json_open(out, "threads", '[');
    TABLE_FOREACH (struct numbered_thread, known, threads) {
        json_open(out, NULL, '{');
        resolve_put_thread(out, known->thread);
        json_close(out, '}');
    }
    json_close(out, ']');
}

static void put_notes(struct buffer *out, const struct table *notes)
{
    json_open(out, "notes", '[');
    TABLE_FOREACH (void, note, notes)
        json_put_string(out, NULL, table_key(note));
    json_close(out, ']');
}

void page_data_put(const struct page_content *content, struct buffer *out)
{
    struct builder builder = {
        .tree = {{GRAIN_FUNCTION, .across_modules = content->before != NULL}},
        .out = out,
    };
    json_open(out, NULL, '{');
    put_recording(&builder, "recording", content->input);
    if (content->before)
        put_recording(&builder, "before", content->before);
    put_stalls(&builder, &content->input->store);
    put_tree(out, &builder.tree);
    put_threads(out, &builder.threads);
    put_notes(out, &content->notes);
    json_close(out, '}');
    calltree_done(&builder.tree);
    table_done(&builder.threads);
}
