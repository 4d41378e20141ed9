/* A page's samples: a bucket for each kind, and entries that say when each had its weight. */
#include "client/views/page/builder.h"

#include "proto/base/duration.h"
#include "proto/base/json/write.h"
#include "proto/query/amounts.h"

#include <sys/param.h>

/* More than any screen has pixels across. A stack's samples in one slice become one entry. */
#define TIME_SLICES 4096

static void put_buckets(struct page_builder *builder, const struct profile *profile)
{
    static const struct weighing weighing = {.credits_program = true};
    struct buffer *out = builder->out;
    json_open(out, "buckets", '[');
    FOREACH_BUCKET (bucket, &profile->buckets) {
        struct sample_key key = bucket->key;
        builder_put_thread(builder, key.thread);
        builder_put_text(builder, key.queue ? key.queue->name : NULL);
        json_put_uint(out, NULL, key.measure->index);
        json_put_uint(out, NULL, key.off_cpu);
        builder_put_stack(builder, &key);
        key.ustack = builder_sift(builder, FRAMES_LANGUAGE, key.ustack);
        json_put_uint(out, NULL, amounts_frames_past_self(&weighing, &key));
    }
    json_close(out, ']');
}

static uint64_t unit_of(const struct measure *measure)
{
    return MAX(measure->divisor, 1);
}

/* Returns how many of ENTRIES it filled. A wait longer than a slice keeps its own entry. */
static size_t merge_timeline(const struct store *store, struct timed_sample *entries)
{
    uint64_t slice = (store->last_time - store->first_time) / TIME_SLICES + 1;
    AUTO_FREE struct timed_sample **latest = xcalloc(store->profile.buckets.count, sizeof(*latest));
    size_t count = 0;
    ARRAY_FOREACH (sample, store->timeline, store->n_timed) {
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

static void put_entries(struct buffer *out, const struct store *store)
{
    AUTO_FREE struct timed_sample *entries = xcalloc(store->n_timed, sizeof(*entries));
    size_t count = merge_timeline(store, entries);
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

static void put_measures(struct buffer *out, const struct profile *profile)
{
    json_open(out, "measures", '[');
    TABLE_FOREACH (struct measure, measure, &profile->measures) {
        json_open(out, NULL, '{');
        json_put_string(out, "name", measure->name);
        json_put_bool(out, "isTime", measure->is_time);
        json_put_bool(out, "isDuration", measure->unit->is_duration);
        json_put_uint(out, "samples", measure->samples);
        json_put_uint(out, "unit", unit_of(measure));
        json_close(out, '}');
    }
    json_close(out, ']');
}

void page_put_samples(struct page_builder *builder, const struct store *store)
{
    put_measures(builder->out, &store->profile);
    put_buckets(builder, &store->profile);
    put_entries(builder->out, store);
}
