#include "client/views/stalls/activity.h"

#include <sys/param.h>

/* For the allowance, in bytes of output: looking at a sample, and adding it up. */
#define LOOK_COST 4
#define ADD_COST 16

struct activity_sample {
    uint64_t time;
    uint64_t weight;
    struct place place;
    uint32_t tid;
};

static const char *intern(struct activity *activity, const char *name)
{
    return name ? table_intern(&activity->names, name, strlen(name)) : NULL;
}

static bool is_followed(struct activity *activity, const struct stream_record *sample)
{
    if ((sample->trigger != TRIGGER_TIMER && sample->trigger != TRIGGER_PET) || !sample->thread ||
        !sample->ustack || sample->ustack->n_frames == 0)
        return false;
    uint64_t action = span_uint(span_member(sample->json, "action"));
    activity->action = activity->action ?: action;
    return action == activity->action;
}

void activity_add(struct activity *activity, const struct stream_record *sample)
{
    if (!is_followed(activity, sample))
        return;
    if (table_count(&activity->names) > ACTIVITY_NAMES_MAX) {
        table_done(&activity->names);
        activity->n_added = 0;
        activity->complete_since = sample->time;
    }
    if (!activity->samples)
        activity->samples = xcalloc(ACTIVITY_SAMPLES_MAX, sizeof(*activity->samples));
    struct activity_sample *slot = &activity->samples[activity->n_added % ACTIVITY_SAMPLES_MAX];
    if (activity->n_added++ >= ACTIVITY_SAMPLES_MAX)
        activity->complete_since = slot->time;

    struct place place = place_of(sample->ustack, false);
    *slot = (struct activity_sample){
        .time = sample->time,
        .weight = sample->weight,
        .place = {intern(activity, place.function), intern(activity, place.caller)},
        .tid = sample->thread->tid,
    };
}

struct total {
    uint64_t weight;
    struct place place; /* it has no caller if the samples disagree on that */
};

static const struct total *add_to_total(struct table *totals, const struct activity_sample *sample)
{
    bool created = false;
    struct total *total = TABLE_INSERT(totals, sample->place.function, struct total, &created);
    if (created)
        total->place = sample->place;
    if (total->place.caller != sample->place.caller)
        total->place.caller = NULL;
    total->weight += sample->weight;
    return total;
}

uint64_t activity_find(const struct activity *activity, uint32_t tid, uint64_t from, uint64_t to,
                       struct allowance *allowance, struct place *place)
{
    if (tid == 0 || from < activity->complete_since)
        return 0;
    struct table totals = {0};
    const struct total *most = NULL;
    size_t cost = 0;
    for (size_t age = 1; age <= MIN(activity->n_added, ACTIVITY_SAMPLES_MAX); age++) {
        const struct activity_sample *sample =
            &activity->samples[(activity->n_added - age) % ACTIVITY_SAMPLES_MAX];
        if (sample->time < from)
            break;
        cost += LOOK_COST;
        if (sample->tid != tid || sample->time > to)
            continue;
        cost += ADD_COST;
        const struct total *total = add_to_total(&totals, sample);
        if (!most || total->weight > most->weight)
            most = total;
    }
    uint64_t weight = most ? most->weight : 0;
    if (most)
        *place = most->place;
    table_done(&totals);
    allowance_spend(allowance, ACCOUNT_OUTPUT, (double)cost);
    return weight;
}

void activity_done(struct activity *activity)
{
    free(TAKE(activity->samples));
    table_done(&activity->names);
}
