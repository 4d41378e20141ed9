#include "proto/query/profile.h"

#include "proto/base/text.h"
#include "proto/config/events/condition.h"
#include "proto/query/stream/members.h"
#include "proto/wire/names.h"

#include <inttypes.h>
#include <sys/param.h>

static const struct unit nanoseconds = {"ns", "nanoseconds", .is_duration = true};
static const struct unit occurrences = {"count", "count"};
static const struct stream_thread unknown_thread = {.comm = "[unknown]", .process = "[unknown]"};

/* A counter's period is left out of its name: it changes the weights, not what they count. */
static const char *counter_name(struct profile *profile, const struct stream_record *record)
{
    struct buffer *storage = &profile->scratch;
    if (!members_read_name(span_member(record->json, "event"), STREAM_LABEL_MAX, profile->allowance,
                           storage)) {
        buffer_clear(storage);
        buffer_printf(storage, "action-%" PRIu64, span_uint(span_member(record->json, "action")));
        return buffer_string(storage);
    }
    const char *name = text_after(storage->data, "perf:");
    if (!name)
        return storage->data;
    *strchrnul(storage->data, '/') = '\0';
    return name;
}

/* The one place that says what a sample's weight counts. */
static struct measure measure_of(struct profile *profile, const struct stream_record *record)
{
    if (record->trigger == TRIGGER_KDEBUG) {
        struct span weighs =
            record->lacks_details ? (struct span){0} : span_member(record->json, "weighs");
        int field = 0;
        while (field < FIELD_COUNT && !span_is(weighs, condition_field_names[field]))
            field++;
        return (struct measure){field < FIELD_COUNT ? condition_field_names[field] : MEASURE_EVENTS,
                                field == FIELD_DURATION ? &nanoseconds : &occurrences,
                                .is_of_events = true};
    }
    const char *name =
        record->trigger == TRIGGER_COUNTER ? counter_name(profile, record) : MEASURE_TIME;
    bool is_time = strcmp(name, MEASURE_TIME) == 0;
    return (struct measure){name, is_time ? &nanoseconds : &occurrences, is_time};
}

static struct measure *find_measure(struct profile *profile, struct measure kind)
{
    bool created = false;
    struct measure *measure =
        table_insert(&profile->measures, kind.name, strlen(kind.name), sizeof(*measure), &created);
    if (created)
        *measure = (struct measure){table_key(measure), kind.unit, kind.is_time, kind.is_of_events,
                                    table_count(&profile->measures) - 1};
    if (table_count(&profile->measures) > MEASURES_MAX)
        allowance_refuse(profile->allowance, "its samples weigh more kinds of counter");
    return measure;
}

/* The scratch buffer holds its name. The key is that, its terminator and the serial, so the name
 * can be read from it. */
static const struct queue *keep_queue(struct profile *profile, uint64_t serial, bool has_label)
{
    struct buffer *key = &profile->scratch;
    buffer_append_char(key, '\0');
    buffer_append(key, &serial, sizeof(serial));

    bool created = false;
    struct queue *queue =
        table_insert(&profile->queues, key->data, key->length, sizeof(*queue), &created);
    if (!created)
        return queue;
    allowance_keep_text(profile->allowance, key->data);
    *queue = (struct queue){.serial = serial,
                            .label = has_label ? table_key(queue) : NULL,
                            .name = table_key(queue),
                            .index = table_count(&profile->queues) - 1};
    return queue;
}

static const struct queue *find_queue(struct profile *profile, struct span dispatch)
{
    struct buffer *name = &profile->scratch;
    uint64_t serial = span_uint(span_member(dispatch, "serial"));
    bool has_label = members_read_name(span_member(dispatch, "label"), STREAM_LABEL_MAX,
                                       profile->allowance, name) &&
                     name->length > 0;
    if (!has_label && serial == 0)
        return NULL;
    if (!has_label) {
        buffer_clear(name);
        buffer_printf(name, "[queue %" PRIu64 "]", serial);
    }
    return keep_queue(profile, serial, has_label);
}

struct sample_key profile_adopt_key(struct profile *profile, struct sample_key key)
{
    key.measure = find_measure(profile, *key.measure);
    if (key.queue) {
        buffer_clear(&profile->scratch);
        buffer_append_string(&profile->scratch, key.queue->name);
        key.queue = keep_queue(profile, key.queue->serial, key.queue->label != NULL);
    }
    return key;
}

static enum no_user read_no_user(struct span value)
{
    for (int reason = NO_USER_NONE + 1; reason < NO_USER_COUNT; reason++)
        if (span_is(value, no_user_names[reason]))
            return reason;
    return NO_USER_NONE;
}

struct sample profile_read_sample(struct profile *profile, const struct stream_record *record)
{
    struct sample sample = {
        .key = {.thread = record->thread ?: &unknown_thread,
                .ustack = record->ustack,
                .kstack = record->kstack,
                .measure = find_measure(profile, measure_of(profile, record)),
                .off_cpu = record->trigger == TRIGGER_WAIT},
        .time = record->time,
        .weight = record->weight,
    };
    struct span key;
    struct span value;
    struct span_cursor cursor = span_enter(record->json);
    while (!record->lacks_details && span_next_member(&cursor, &key, &value)) {
        if (span_is(key, "off_cpu"))
            sample.key.off_cpu = span_starts_with(value, 't');
        else if (span_is(key, "dispatch"))
            sample.key.queue = find_queue(profile, value);
        else if (span_is(key, "no_ustack"))
            sample.key.no_user = read_no_user(value);
    }
    return sample;
}

static uint64_t common_divisor(uint64_t left, uint64_t right)
{
    return right == 0 ? left : common_divisor(right, left % right);
}

static const struct bucket *add(struct profile *profile, const struct sample *sample,
                                uint64_t count, uint64_t divisor)
{
    struct bucket *bucket = buckets_get(&profile->buckets, &sample->key);
    bucket->samples += count;
    bucket->weight += sample->weight;
    bucket->last_time = MAX(bucket->last_time, sample->time);

    struct measure *measure = sample->key.measure;
    measure->samples += count;
    measure->weight += sample->weight;
    measure->off_cpu += sample->key.off_cpu ? sample->weight : 0;
    measure->divisor = common_divisor(divisor, measure->divisor);
    return bucket;
}

const struct bucket *profile_add(struct profile *profile, const struct sample *sample)
{
    return add(profile, sample, 1, sample->weight);
}

void profile_add_bucket(struct profile *profile, const struct sample_key *key,
                        const struct bucket *bucket)
{
    add(profile, &(struct sample){*key, bucket->last_time, bucket->weight}, bucket->samples,
        bucket->key.measure->divisor);
}

void profile_feed(struct profile *profile, const struct stream_record *record)
{
    if (record->type != RECORD_SAMPLE)
        return;
    struct sample sample = profile_read_sample(profile, record);
    profile_add(profile, &sample);
}

const struct measure *profile_main_measure(const struct profile *profile)
{
    const struct measure *chosen = NULL;
    TABLE_FOREACH (struct measure, measure, &profile->measures) {
        if (measure->samples > 0 && measure->is_time)
            return measure;
        if (measure->samples > (chosen ? chosen->samples : 0))
            chosen = measure;
    }
    return chosen;
}

const struct frame_list *profile_frames(const struct profile *profile)
{
    static const struct frame_list none;
    FOREACH_BUCKET (bucket, &profile->buckets)
        if (bucket->key.ustack || bucket->key.kstack)
            return (bucket->key.ustack ?: bucket->key.kstack)->frames;
    return &none;
}

void profile_done(struct profile *profile)
{
    buckets_done(&profile->buckets);
    table_done(&profile->measures);
    table_done(&profile->queues);
    buffer_done(&profile->scratch);
}
