/* Turns PET's sightings of waiting threads into samples. A wait is written when it is first seen,
 * at ever longer intervals while it lasts, and when it ends, each time with the weight since the
 * time before. So the stream grows with what changes, and not with threads times rounds. */
#include "daemon/ipc/sampling.h"
#include "daemon/worker/analyse/analysis.h"
#include "daemon/worker/analyse/sample.h"
#include "proto/base/table.h"

#include <sys/param.h>

#define INTERVAL_FIRST SECOND
#define INTERVAL_GROWTH 4
#define INTERVAL_MAX (64 * SECOND)
/* A flight recorder's window must hold several samples of a thread that never wakes. */
#define INTERVALS_PER_RING 8

/* A thread's latest wait. It is kept after it ends, for the weight that the thread's exit adds. */
struct wait {
    struct raw_sample *sample;
    struct callchain *stack;
    struct raw_queue queue;
    struct user_side user;
    uint64_t unwritten;
    uint64_t interval;
};

struct pet {
    struct analysis *analysis;
    struct table waits; /* by task */
};

static void write_weight(struct pet *pet, struct wait *wait)
{
    if (wait->unwritten == 0)
        return;
    wait->sample->weight = wait->unwritten;
    wait->unwritten = 0;
    sample_emit(pet->analysis, &wait->sample->header, &wait->user);
}

static uint64_t longest_interval(struct pet *pet)
{
    const struct ring_config *ring = &pet->analysis->config->ring;
    return ring->enabled ? MIN(ring->keep / INTERVALS_PER_RING, INTERVAL_MAX) : INTERVAL_MAX;
}

static void add_weight(struct pet *pet, struct wait *wait, uint64_t weight)
{
    wait->unwritten += weight;
    if (wait->unwritten < wait->interval)
        return;
    write_weight(pet, wait);
    wait->interval =
        MIN(MAX(wait->interval * INTERVAL_GROWTH, INTERVAL_FIRST), longest_interval(pet));
}

static void wait_done(struct pet *pet, struct wait *wait)
{
    write_weight(pet, wait);
    callchain_free(wait->stack);
    free(wait->sample);
}

static void wait_begin(struct wait *wait, const struct user_side *side)
{
    *wait = (struct wait){.user = *side};
    if (side->queue) {
        wait->queue = *side->queue;
        wait->user.queue = &wait->queue;
    }
    wait->user.stack = wait->stack = callchain_keep(side->stack);
}

static bool same_user_side(const struct user_side *left, const struct user_side *right)
{
    if (!left->stack != !right->stack || !left->queue != !right->queue)
        return false;
    if (left->queue && memcmp(left->queue, right->queue, sizeof(*left->queue)) != 0)
        return false;
    return !left->stack ||
           (left->stack->n_locations == right->stack->n_locations &&
            memcmp(left->stack, right->stack, callchain_size(left->stack->n_locations)) == 0);
}

/* The thread has not run, so these differ only after an edit of the action, or a rename. */
static bool same_shape(const struct raw_sample *left, const struct raw_sample *right)
{
    return left->samplers == right->samplers && left->userdata == right->userdata &&
           left->user_depth == right->user_depth && left->kernel_depth == right->kernel_depth &&
           strncmp(left->header.thread.comm, right->header.thread.comm, THREAD_NAME_SIZE) == 0;
}

static void on_walk(void *user, const struct raw_header *record, const struct user_side *side)
{
    struct pet *pet = user;
    const struct raw_sample *sample = (const struct raw_sample *)record;
    bool is_new = false;
    struct wait *wait = TABLE_INSERT(&pet->waits, record->task, struct wait, &is_new);
    if (is_new || !(sample->flags & SAMPLE_SAME_WAIT) || !same_shape(wait->sample, sample) ||
        !same_user_side(&wait->user, side)) {
        wait_done(pet, wait);
        wait_begin(wait, side);
    }
    size_t size = sample_size(sample);
    wait->sample = memcpy(xrealloc(wait->sample, size), sample, size);
    add_weight(pet, wait, sample->weight);
}

static void on_weight(struct pet *pet, const struct raw_pet_weight *record)
{
    struct wait *wait = TABLE_FIND(&pet->waits, record->header.task);
    if (!wait)
        return;
    add_weight(pet, wait, record->weight);
    if (record->news == PET_WAIT_OVER)
        write_weight(pet, wait);
    if (record->news == PET_THREAD_OVER) {
        wait_done(pet, wait);
        table_remove(&pet->waits, wait);
    }
}

static void on_record(void *user, const struct raw_header *record, size_t size)
{
    struct pet *pet = user;
    if (record->kind == RAW_PET_WALK)
        sample_join(pet->analysis, (const struct raw_sample *)record,
                    (struct joiner){on_walk, pet});
    else if (record->kind == RAW_PET_WEIGHT)
        on_weight(pet, (const struct raw_pet_weight *)record);
}

/* At the end, writes the weight that is still held. */
static void on_watermark(void *user, uint64_t time)
{
    struct pet *pet = user;
    if (time != UINT64_MAX)
        return;
    TABLE_FOREACH (struct wait, wait, &pet->waits)
        wait_done(pet, wait);
    table_done(&pet->waits);
}

const struct analyser pet_analyser = {sizeof(struct pet), .on_record = on_record,
                                      .on_watermark = on_watermark};
