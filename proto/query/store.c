#include "proto/query/store.h"

#include <sys/param.h>

/* A view may merge or sort it. */
#define TIMELINE_COPIES 3
/* About how much memory one takes, with the text that a view makes of it. */
#define STALL_COST 512

void store_cover(struct store *store, uint64_t end, uint64_t length)
{
    uint64_t start = end - MIN(end, length);
    store->first_time = store->has_times ? MIN(store->first_time, start) : start;
    store->last_time = MAX(store->last_time, end);
    store->has_times = true;
}

static void add_sample(struct store *store, const struct sample *sample, uint32_t cpu)
{
    const struct bucket *bucket = profile_add(&store->profile, sample);
    store_cover(store, sample->time, sample->key.measure->is_time ? sample->weight : 0);
    if (!store->wants.timeline)
        return;
    allowance_spend(store->profile.allowance, ACCOUNT_MEMORY,
                    TIMELINE_COPIES * sizeof(struct timed_sample));
    *ARRAY_PUSH(store->timeline, store->n_timed, store->timeline_capacity) =
        (struct timed_sample){bucket, sample->time, sample->weight, cpu};
}

void store_add_sample(struct store *store, const struct stream_record *record)
{
    struct sample sample = profile_read_sample(&store->profile, record);
    add_sample(store, &sample,
               store->wants.timeline ? span_uint(span_member(record->json, "cpu")) : 0);
}

void store_add_stall(struct store *store, const struct stall *stall)
{
    allowance_spend(store->profile.allowance, ACCOUNT_MEMORY, STALL_COST);
    *ARRAY_PUSH(store->stalls, store->n_stalls, store->stalls_capacity) = *stall;
    store_cover(store, stall->time, stall->duration);
}

static void sift(struct sieve *sieve, const struct stream_stack **stack, const struct store *store)
{
    if (sieve)
        *stack = sieve_apply(sieve, *stack, store->profile.allowance);
}

/* For each bucket of ALL, its key in CHOSEN; or one with no thread, if it is not wanted. */
static struct sample_key *select_keys(const struct store *all, struct selection *selection,
                                      struct sieve *sieve, struct store *chosen)
{
    struct sample_key *keys = xcalloc(all->profile.buckets.count, sizeof(*keys));
    FOREACH_BUCKET (bucket, &all->profile.buckets) {
        struct sample_key key = bucket->key;
        sift(sieve, &key.ustack, chosen);
        sift(sieve, &key.kstack, chosen);
        if (selection_accepts_key(selection, &key))
            keys[bucket->index] = profile_adopt_key(&chosen->profile, key);
    }
    return keys;
}

static void select_samples(const struct store *all, struct selection *selection,
                           struct sieve *sieve, struct store *chosen)
{
    if (chosen->wants.no_samples)
        return;
    AUTO_FREE struct sample_key *keys = select_keys(all, selection, sieve, chosen);
    if (!chosen->wants.timeline && !filter_needs_times(&selection->filter)) {
        if (all->has_times)
            store_cover(chosen, all->last_time, all->last_time - all->first_time);
        FOREACH_BUCKET (bucket, &all->profile.buckets)
            if (keys[bucket->index].thread)
                profile_add_bucket(&chosen->profile, &keys[bucket->index], bucket);
        return;
    }
    ARRAY_FOREACH (timed, all->timeline, all->n_timed) {
        struct sample sample = {keys[timed->bucket->index], timed->time, timed->weight};
        if (sample.key.thread && selection_cut_sample(selection, &sample))
            add_sample(chosen, &sample, timed->cpu);
    }
}

void store_select(const struct store *all, struct selection *selection, struct sieve *sieve,
                  struct store *chosen)
{
    if (selection->filter.during)
        during_find(&selection->during, &all->events);
    select_samples(all, selection, sieve, chosen);
    chosen->stall_threshold = all->stall_threshold;
    ARRAY_FOREACH (original, all->stalls, chosen->wants.stalls ? all->n_stalls : 0) {
        struct stall stall = *original;
        sift(sieve, &stall.where.ustack, chosen);
        sift(sieve, &stall.waker.ustack, chosen);
        if (selection_accepts_stall(selection, &stall))
            store_add_stall(chosen, &stall);
    }
    struct event_log *log = &chosen->events;
    ARRAY_FOREACH (event, all->events.items, chosen->wants.events ? all->events.count : 0) {
        if (!selection_accepts_event(selection, event))
            continue;
        *ARRAY_PUSH(log->items, log->count, log->capacity) = *event;
        store_cover(chosen, logged_event_end(event), logged_event_duration(event));
    }
}

void store_done(struct store *store)
{
    profile_done(&store->profile);
    free(store->timeline);
    event_log_done(&store->events);
    free(store->stalls);
    table_done(&store->stall_names);
    *store = (struct store){store->wants, store->profile};
}
