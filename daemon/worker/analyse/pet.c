#include "daemon/worker/analyse/pet.h"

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
    struct callchain *stack; /* it uses its modules, which may outlast their mappings */
    struct raw_queue queue;
    struct user_side user;
    uint64_t unwritten;
    uint64_t interval;
};

static struct table waits;

static void write_weight(struct wait *wait)
{
    if (wait->unwritten == 0)
        return;
    wait->sample->weight = wait->unwritten;
    wait->unwritten = 0;
    sample_emit(&wait->sample->header, &wait->user);
}

static uint64_t longest_interval(void)
{
    const struct ring_config *ring = &analysis_config->ring;
    return ring->enabled ? MIN(ring->keep / INTERVALS_PER_RING, INTERVAL_MAX) : INTERVAL_MAX;
}

static void add_weight(struct wait *wait, uint64_t weight)
{
    wait->unwritten += weight;
    if (wait->unwritten < wait->interval)
        return;
    write_weight(wait);
    wait->interval = MIN(MAX(wait->interval * INTERVAL_GROWTH, INTERVAL_FIRST), longest_interval());
}

static void wait_done(struct wait *wait)
{
    write_weight(wait);
    for (size_t i = 0; wait->stack && i < wait->stack->n_locations; i++)
        module_unuse(wait->stack->locations[i].module);
    free(wait->stack);
    free(wait->sample);
}

static void wait_begin(struct wait *wait, const struct user_side *user)
{
    *wait = (struct wait){.user = *user};
    if (user->queue) {
        wait->queue = *user->queue;
        wait->user.queue = &wait->queue;
    }
    if (!user->stack)
        return;
    wait->user.stack = wait->stack = xcopy(user->stack, callchain_size(user->stack->n_locations));
    ARRAY_FOREACH (location, wait->stack->locations, wait->stack->n_locations)
        module_use(location->module);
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

static void on_walk(const struct raw_header *record, const struct user_side *user)
{
    const struct raw_sample *sample = (const struct raw_sample *)record;
    bool is_new = false;
    struct wait *wait = TABLE_INSERT(&waits, record->task, struct wait, &is_new);
    if (is_new || !(sample->flags & SAMPLE_SAME_WAIT) || !same_shape(wait->sample, sample) ||
        !same_user_side(&wait->user, user)) {
        wait_done(wait);
        wait_begin(wait, user);
    }
    size_t size = sample_size(sample);
    wait->sample = memcpy(xrealloc(wait->sample, size), sample, size);
    add_weight(wait, sample->weight);
}

static void on_weight(const struct raw_pet_weight *record)
{
    struct wait *wait = TABLE_FIND(&waits, record->header.task);
    if (!wait)
        return;
    add_weight(wait, record->weight);
    if (record->news == PET_WAIT_OVER)
        write_weight(wait);
    if (record->news == PET_THREAD_OVER) {
        wait_done(wait);
        table_remove(&waits, wait);
    }
}

void pet_on_record(const struct raw_header *record)
{
    if (record->kind == RAW_PET_WALK)
        sample_join((const struct raw_sample *)record, on_walk);
    else if (record->kind == RAW_PET_WEIGHT)
        on_weight((const struct raw_pet_weight *)record);
}

void pet_finish(void)
{
    TABLE_FOREACH (struct wait, wait, &waits)
        wait_done(wait);
    table_done(&waits);
}
