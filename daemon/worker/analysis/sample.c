#include "daemon/worker/analysis/sample.h"

#include "daemon/worker/analysis/join.h"
#include "daemon/worker/analysis/outbox.h"
#include "proto/names.h"

static void emit(const struct raw_header *header, const struct user_side *user)
{
    const struct raw_sample *sample = (const struct raw_sample *)header;
    struct record *record = outbox_begin(RECORD_SAMPLE);
    record->facts.weight = sample->weight;
    record->facts.trigger = sample->trigger;
    json_put_uint(&record->text, "cpu", header->cpu);
    record_put_thread(record, &header->thread);
    json_put_uint(&record->text, "action", sample->action);
    json_put_uint(&record->text, "userdata", sample->userdata);
    json_put_string(&record->text, "trigger", trigger_names[sample->trigger]);
    json_put_uint(&record->text, "weight", sample->weight);
    if (sample->trigger == TRIGGER_KDEBUG)
        json_put_uint(&record->text, "debugid", sample->debugid);

    if (user->stack && (sample->samplers & SAMPLER_BIT(SAMPLER_USTACK)))
        record_put_stack(record, "ustack", HOLE_USER_STACK, user->stack, sample->user_depth,
                         user->flags);
    json_put_string(&record->text, "no_ustack", no_user_names[user->absence]);
    if (sample->kernel_offset != 0)
        record_put_kernel_stack(record,
                                (const __u64 *)((const char *)sample + sample->kernel_offset),
                                sample->n_kernel_frames, sample->kernel_depth, 0);
    outbox_emit(record);
}

void sample_take(const struct raw_sample *sample, size_t size)
{
    /* The kernel stack comes last, and most of its room is unused. */
    if (sample->kernel_offset != 0)
        size = sample->kernel_offset + sample->n_kernel_frames * sizeof(__u64);
    join_user(&sample->header, size, &sample->user, emit);
}
