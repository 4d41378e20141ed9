#include "daemon/worker/publish/recent.h"

/* If ARRAY is full, drops its older half, and sets SINCE to the time of the oldest that stays. */
#define MAKE_ROOM(array, count, since)                                \
    do {                                                              \
        if ((count) < RECENT_ITEMS_MAX)                               \
            break;                                                    \
        (count) = RECENT_ITEMS_MAX / 2;                               \
        memcpy(array, (array) + (count), (count) * sizeof(*(array))); \
        (since) = (array)->time;                                      \
    } while (0)

static bool is_full(const struct store *store)
{
    return store->profile.buckets.count >= RECENT_BUCKETS_MAX ||
           table_count(&store->events.names) + table_count(&store->stall_names) >= RECENT_ITEMS_MAX;
}

static void start_afresh(struct recent *recent, const struct entry *entry)
{
    uint64_t since = recent->dictionary ? entry->facts.time : 0;
    recent->profile_since = recent->timeline_since = since;
    recent->events_since = recent->stalls_since = since;
    store_done(&recent->store);
    recent->store.wants.timeline = true;
    dictionary_unref(recent->dictionary);
    recent->dictionary = dictionary_ref(entry->dictionary);
}

static void add_stall(struct recent *recent, const struct stream_record *record,
                      struct entry *entry)
{
    struct store *store = &recent->store;
    struct stall stall = stall_read(record, &store->stall_names, NULL);
    idle_add_stall(&recent->judge, record, &stall, NULL);
    MAKE_ROOM(store->stalls, store->n_stalls, recent->stalls_since);
    store_add_stall(store, &stall);
    if (stall.is_idle_kernel_thread || !idle_covers(&stall, store->stall_threshold))
        return;
    buffer_clear(&recent->text);
    buffer_append(&recent->text, entry->text, entry->text_length - strlen("}"));
    json_put_bool(&recent->text, "idle", true);
    json_close(&recent->text, '}');
    entry->text = recent->text.data;
    entry->text_length = recent->text.length;
}

void recent_add(struct recent *recent, struct entry *entry, uint64_t stall_threshold)
{
    struct store *store = &recent->store;
    enum record_type type = entry->facts.type;
    if (type != RECORD_SAMPLE && type != RECORD_EVENT && type != RECORD_STALL)
        return;
    if (entry->dictionary != recent->dictionary || is_full(store))
        start_afresh(recent, entry);
    store->stall_threshold = stall_threshold;
    const struct stream_record record = entry_as_record(entry);
    if (type == RECORD_SAMPLE) {
        MAKE_ROOM(store->timeline, store->n_timed, recent->timeline_since);
        store_add_sample(store, &record);
        idle_add_sample(&recent->judge, &record);
    } else if (type == RECORD_EVENT) {
        MAKE_ROOM(store->events.items, store->events.count, recent->events_since);
        event_log_add(&store->events, &record, NULL);
    } else {
        add_stall(recent, &record, entry);
    }
}
