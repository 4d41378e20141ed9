/* A page's stalls and events. It adds them up itself, since its reader chooses among them. */
#include "client/views/page/builder.h"

#include "client/views/stalls/words.h"
#include "proto/base/json/write.h"
#include "proto/query/waits/summary.h"

#include <sys/param.h>

#define PLACES_SHOWN 6

static void put_words(struct page_builder *builder, struct buffer *words)
{
    builder_put_text(builder, words->length > 0 ? buffer_string(words) : NULL);
    buffer_clear(words);
}

/* Time spent runnable has a hog in the place of a waker. */
static void put_party(struct page_builder *builder, const struct stall *stall, bool is_for_cpu)
{
    AUTO_BUFFER struct buffer words = {0};
    struct record_party party = is_for_cpu ? stall->hog : stall->waker;
    if (party.thread || (!is_for_cpu && (stall->interrupt || stall->stranger)))
        words_append_party(&words, party.thread, stall->interrupt, stall->stranger);
    if (party.thread)
        words_append_places(&words, " in ", party.ustack, 1);
    put_words(builder, &words);
    builder_put_thread(builder, party.thread);
    builder_put_text(builder,
                     stall->cause && !is_for_cpu ? idle_site_function(stall->cause) : NULL);
    builder_put_stack(builder, party.ustack ? &(struct sample_key){.ustack = party.ustack} : NULL);
}

/* NUMBERS has each group's. */
static void put_stall(struct page_builder *builder, const struct table *numbers,
                      const struct wait_group *group, const struct stall *stall)
{
    struct buffer *out = builder->out;
    AUTO_BUFFER struct buffer words = {0};
    json_put_uint(out, NULL, *(const uint32_t *)TABLE_FIND(numbers, group));
    builder_put_thread(builder, stall->where.thread);
    json_put_uint(out, NULL, stall->time);
    json_put_uint(out, NULL, stall->duration);
    json_put_uint(out, NULL, MIN(stall->runnable, stall->duration));
    json_put_uint(out, NULL, stall->began_earlier || stall->is_unfinished);
    if (!group->is_for_cpu)
        words_append_call(&words, stall);
    put_words(builder, &words);
    builder_put_stack(builder, &stall->where);
    put_party(builder, stall, group->is_for_cpu);
}

static void put_groups(struct page_builder *builder, const struct wait_summary *summary,
                       struct table *numbers)
{
    AUTO_BUFFER struct buffer words = {0};
    json_open(builder->out, "waits", '[');
    for (size_t i = 0; i < summary->count; i++) {
        const struct wait_group *group = summary->groups[i];
        const struct sample_key *where = &group->worst.where;
        *TABLE_INSERT(numbers, group, uint32_t, NULL) = i;
        for (int shown = 0; shown < builder_count_choices(builder); shown++) {
            words_append_places(&words, "",
                                builder_sift(builder, shown, where->ustack) ?: where->kstack,
                                PLACES_SHOWN);
            put_words(builder, &words);
        }
        builder_put_text(builder, words_idle_reasons[group->idleness]);
        builder_put_text(builder, words_party_role(group));
    }
    json_close(builder->out, ']');
}

void page_put_stalls(struct page_builder *builder, const struct store *store)
{
    CLEANUP(wait_summary_done)
    struct wait_summary summary = {{store->profile.allowance}, store->stall_threshold};
    CLEANUP(table_done) struct table numbers = {0};
    AUTO_FREE const struct wait_group **groups = xcalloc(store->n_stalls, sizeof(void *));
    for (size_t i = 0; i < store->n_stalls; i++)
        groups[i] = wait_summary_add(&summary, &store->stalls[i]);
    wait_summary_finish(&summary);
    put_groups(builder, &summary, &numbers);
    json_open(builder->out, "stalls", '[');
    ARRAY_FOREACH (stall, store->stalls, store->n_stalls) {
        const struct wait_group *group = groups[stall - store->stalls];
        const struct wait_group *late = wait_summary_late_group(&summary, group, stall);
        struct stall part = *stall;
        if (late) {
            part.duration = MIN(stall->runnable, stall->duration);
            put_stall(builder, &numbers, late, &part);
            part.time -= MIN(part.time, part.duration);
            part.duration = stall->duration - part.duration;
            part.runnable = 0;
        }
        put_stall(builder, &numbers, group, &part);
    }
    json_close(builder->out, ']');
}

void page_put_events(struct page_builder *builder, const struct store *store)
{
    struct buffer *out = builder->out;
    uint64_t previous = 0;
    json_open(out, "events", '[');
    ARRAY_FOREACH (event, store->events.items, store->wants.events ? store->events.count : 0) {
        builder_put_text(builder, event->name);
        builder_put_thread(builder, event->thread);
        json_put_int(out, NULL, (int64_t)(logged_event_end(event) - previous));
        json_put_int(out, NULL,
                     logged_event_is_interval(event) ? (int64_t)logged_event_duration(event) : -1);
        json_put_uint(out, NULL, logged_event_has_failed(event));
        previous = logged_event_end(event);
    }
    json_close(out, ']');
}
