#include "daemon/worker/analyse/sample.h"

#include "daemon/worker/analyse/state.h"
#include "daemon/worker/handoff/outbox.h"
#include "daemon/worker/join/queue.h"
#include "proto/config/events/condition.h"
#include "proto/wire/names.h"

/* No size or count is this large, and millions of such weights still have a sum. */
#define FIELD_WEIGHT_MAX (UINT64_C(1) << 40)
#define ERRNO_MAX 4095

/* A failure weighs nothing, whether it fills the register or is an int. */
static uint64_t weight_of(struct analysis *analysis, const struct raw_sample *sample)
{
    uint64_t weight = sample->weight;
    if (!sample->weighs || sample->weighs - 1 == FIELD_DURATION)
        return weight;
    if ((int64_t)weight < 0 || UINT32_MAX - weight < ERRNO_MAX)
        return 0;
    if (weight < FIELD_WEIGHT_MAX)
        return weight;
    notes_add(
        &analysis->outbox.notes,
        "a trigger's %s was 2^40 or more, which is an address and no size, so such samples weigh 0",
        condition_field_names[sample->weighs - 1]);
    return 0;
}

/* A thread that has never run has no calls yet, only the place where it will begin. */
static uint16_t kernel_stack_flags(const struct raw_sample *sample)
{
    bool is_lone_frame = sample->n_kernel_frames == 1;
    return is_lone_frame && (sample->flags & SAMPLE_OFF_CPU) ? STACK_CONTINUATION : 0;
}

void sample_emit(void *user, const struct raw_header *header, const struct user_side *side)
{
    struct analysis *analysis = user;
    const struct raw_sample *sample = (const struct raw_sample *)header;
    struct record *record = outbox_begin(&analysis->outbox, RECORD_SAMPLE);
    record->facts.weight = weight_of(analysis, sample);
    record->facts.trigger = sample->trigger;
    record->facts.lacks_details = !sample->weighs && !(sample->flags & SAMPLE_OFF_CPU) &&
                                  side->absence == NO_USER_NONE &&
                                  !(sample->samplers & SAMPLER_BIT(SAMPLER_DISPATCH));
    json_put_uint(&record->text, "cpu", header->cpu);
    record_put_thread(record, &header->thread);
    json_put_uint(&record->text, "action", sample->action);
    json_put_uint(&record->text, "userdata", sample->userdata);
    json_put_string(&record->text, "trigger", trigger_names[sample->trigger]);
    json_put_uint(&record->text, "weight", record->facts.weight);
    if (sample->weighs)
        json_put_string(&record->text, "weighs", condition_field_names[sample->weighs - 1]);
    if (sample->trigger == TRIGGER_KDEBUG)
        json_put_uint(&record->text, "debugid", sample->debugid);
    if (sample->trigger == TRIGGER_COUNTER)
        json_put_string(&record->text, "event", analysis_probe_name(analysis, sample->debugid));
    if (sample->flags & SAMPLE_OFF_CPU)
        json_put_bool(&record->text, "off_cpu", true);
    if (sample->state_offset != 0)
        state_put(&analysis->samplers, &record->text, sample, side->queue);
    if (side->stack && (sample->samplers & SAMPLER_BIT(SAMPLER_DISPATCH)))
        queue_put(&record->text, side->queue);

    if (side->stack && (sample->samplers & SAMPLER_BIT(SAMPLER_USTACK)))
        record_put_stack(record, "ustack", HOLE_USER_STACK, side->stack, sample->user_depth,
                         side->flags);
    json_put_string(&record->text, "no_ustack", no_user_names[side->absence]);
    if (sample->kernel_offset != 0)
        record_put_kernel_stack(record, sample_kernel_frames(sample), sample->n_kernel_frames,
                                sample->kernel_depth, kernel_stack_flags(sample));
    outbox_emit(&analysis->outbox, record);
}

size_t sample_size(const struct raw_sample *sample)
{
    if (sample->kernel_offset != 0)
        return sample->kernel_offset + sample->n_kernel_frames * sizeof(__u64);
    if (sample->state_offset != 0)
        return sample->state_offset + sizeof(struct raw_state);
    return sizeof(*sample);
}

void sample_join(struct analysis *analysis, const struct raw_sample *sample, struct joiner done)
{
    size_t size = sample_size(sample);
    AUTO_FREE struct raw_sample *completed = NULL;
    if (sample->state_offset != 0) {
        sample = completed = xcopy(sample, size);
        state_complete(&analysis->samplers, completed);
    }
    join_user(&analysis->join, &sample->header, size, &sample->user, done);
}

static void on_record(void *user, const struct raw_header *record, size_t size)
{
    struct analysis *analysis = user;
    const struct raw_sample *sample = (const struct raw_sample *)record;
    state_on_record(&analysis->samplers, record);
    if (record->kind == RAW_SAMPLE && size >= sample_size(sample))
        sample_join(analysis, sample, (struct joiner){sample_emit, analysis});
}

const struct analyser samples_analyser = {.on_record = on_record};
