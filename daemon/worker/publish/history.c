#include "daemon/worker/publish/history.h"

/* If ARRAY is full, drops its older half, and sets SINCE to the time of the oldest that stays. */
#define MAKE_ROOM(array, count, since)                                \
    do {                                                              \
        if ((count) < HISTORY_ITEMS_MAX)                              \
            break;                                                    \
        (count) = HISTORY_ITEMS_MAX / 2;                              \
        memcpy(array, (array) + (count), (count) * sizeof(*(array))); \
        (since) = (array)->time;                                      \
    } while (0)

static bool is_full(const struct store *store)
{
    return store->profile.buckets.count >= HISTORY_BUCKETS_MAX ||
           table_count(&store->events.names) + table_count(&store->stall_names) >=
               HISTORY_ITEMS_MAX;
}

static void start_afresh(struct history *history, const struct entry *entry)
{
    uint64_t since = history->dictionary ? entry->facts.time : 0;
    history->profile_since = history->timeline_since = since;
    history->events_since = history->stalls_since = since;
    store_done(&history->store);
    history->store.wants.timeline = true;
    dictionary_unref(history->dictionary);
    history->dictionary = dictionary_ref(entry->dictionary);
}

static void add_stall(struct history *history, const struct stream_record *record,
                      struct entry *entry)
{
    struct store *store = &history->store;
    struct stall stall = stall_read(record, &store->stall_names, NULL);
    idle_add_stall(&history->judge, record, &stall, NULL);
    MAKE_ROOM(store->stalls, store->n_stalls, history->stalls_since);
    store_add_stall(store, &stall);
    if (stall.is_idle_kernel_thread || !idle_covers(&stall, store->stall_threshold))
        return;
    buffer_clear(&history->text);
    buffer_append(&history->text, entry->text, entry->text_length - strlen("}"));
    json_put_bool(&history->text, "idle", true);
    json_close(&history->text, '}');
    entry->text = history->text.data;
    entry->text_length = history->text.length;
}

void history_add(struct history *history, struct entry *entry, uint64_t stall_threshold)
{
    struct store *store = &history->store;
    enum record_type type = entry->facts.type;
    if (type != RECORD_SAMPLE && type != RECORD_EVENT && type != RECORD_STALL)
        return;
    if (entry->dictionary != history->dictionary || is_full(store))
        start_afresh(history, entry);
    store->stall_threshold = stall_threshold;
    const struct stream_record record = entry_as_record(entry);
    if (type == RECORD_SAMPLE) {
        MAKE_ROOM(store->timeline, store->n_timed, history->timeline_since);
        store_add_sample(store, &record);
        idle_add_sample(&history->judge, &record);
    } else if (type == RECORD_EVENT) {
        MAKE_ROOM(store->events.items, store->events.count, history->events_since);
        event_log_add(&store->events, &record, NULL);
    } else {
        add_stall(history, &record, entry);
    }
}
