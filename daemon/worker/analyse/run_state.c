#include "daemon/worker/analyse/run_state.h"

#include <sched.h>
#include <sys/param.h>

/* The kernel's own values, which its headers do not export. */
#define TASK_UNINTERRUPTIBLE 0x2
#define TASK_STOPPED_OR_TRACED 0xc
#define TASK_DEAD 0x80
#define TASK_WAKING_OR_NEW 0xa00
#define TASK_NOLOAD 0x400
#define TASK_FROZEN 0x8000
#define JOBCTL_TRAP_FREEZE (1U << 23)
#define PF_EXITING 0x4
#define PF_WQ_WORKER 0x20
#define PRIORITY_OF_NICE_0 120
#define PRIORITY_FIRST_NORMAL 100

#define IO_CLASS_SHIFT 13
#define IO_LEVEL_MASK 7
#define NICE_VALUES_PER_IO_LEVEL 5
enum io_class {
    IO_CLASS_NONE,
    IO_CLASS_REAL_TIME,
    IO_CLASS_BEST_EFFORT,
    IO_CLASS_IDLE,
};

const char *const run_mode_names[RUN_MODE_BITS] = {
    "running", "runnable", "wait", "uninterruptible", "suspended", "terminating", "idle",
};

bool run_state_is_frozen(const struct raw_state *state)
{
    return (state->task_state & TASK_FROZEN) ||
           (state->task_state != 0 && (state->job_control & JOBCTL_TRAP_FREEZE));
}

uint32_t run_state_mode(const struct raw_state *state)
{
    uint32_t mode = state->on_cpu ? RUN_MODE_RUNNING : 0;
    if (state->task_flags & PF_EXITING)
        mode |= RUN_MODE_TERMINATING;
    if (state->task_state == 0 || (state->task_state & TASK_WAKING_OR_NEW))
        return mode | RUN_MODE_RUNNABLE;
    if (state->task_state & TASK_DEAD)
        return mode;
    if ((state->task_state & TASK_STOPPED_OR_TRACED) || run_state_is_frozen(state))
        return mode | RUN_MODE_WAIT | RUN_MODE_SUSPENDED;
    if (state->task_state & TASK_NOLOAD)
        return mode | RUN_MODE_WAIT | RUN_MODE_IDLE;
    if (state->task_state & TASK_UNINTERRUPTIBLE)
        mode |= RUN_MODE_UNINTERRUPTIBLE;
    return mode | RUN_MODE_WAIT;
}

bool run_state_is_idle_worker(const struct raw_state *state)
{
    return (state->task_flags & PF_WQ_WORKER) && (run_state_mode(state) & RUN_MODE_IDLE);
}

int run_state_nice(const struct raw_state *state)
{
    return state->static_priority - PRIORITY_OF_NICE_0;
}

/* A real-time priority lies below every nice value. */
static enum qos qos_of(int priority, uint32_t policy)
{
    int nice = priority - PRIORITY_OF_NICE_0;
    if (policy == SCHED_IDLE)
        return QOS_MAINTENANCE;
    if (nice >= 10)
        return QOS_BACKGROUND;
    if (nice >= 1 || policy == SCHED_BATCH)
        return QOS_UTILITY;
    if (nice == 0)
        return QOS_DEFAULT;
    return nice >= -9 ? QOS_USER_INITIATED : QOS_USER_INTERACTIVE;
}

enum qos run_state_requested_qos(const struct raw_state *state)
{
    return qos_of(state->normal_priority, state->policy);
}

enum qos run_state_effective_qos(const struct raw_state *state)
{
    bool is_boosted = state->priority < state->normal_priority;
    return qos_of(state->priority, is_boosted ? SCHED_OTHER : state->policy);
}

/* A thread that set no I/O priority gets one from its CPU policy and nice value. */
static enum io_class io_class_of(const struct raw_state *state, unsigned *level)
{
    *level = state->io_priority & IO_LEVEL_MASK;
    if (state->io_priority >> IO_CLASS_SHIFT != IO_CLASS_NONE)
        return state->io_priority >> IO_CLASS_SHIFT;
    *level = (state->static_priority - PRIORITY_FIRST_NORMAL) / NICE_VALUES_PER_IO_LEVEL;
    if (state->policy == SCHED_IDLE)
        return IO_CLASS_IDLE;
    return state->normal_priority < PRIORITY_FIRST_NORMAL ? IO_CLASS_REAL_TIME
                                                          : IO_CLASS_BEST_EFFORT;
}

unsigned run_state_io_tier(const struct raw_state *state)
{
    static const unsigned best_effort_tiers[IO_LEVEL_MASK + 1] = {0, 0, 0, 0, 0, 1, 2, 2};
    unsigned level = 0;
    enum io_class class = io_class_of(state, &level);
    if (class == IO_CLASS_BEST_EFFORT)
        return best_effort_tiers[level & IO_LEVEL_MASK];
    return class == IO_CLASS_IDLE ? 3 : 0;
}

struct cpu_time cpu_time_scale(const struct cpu_time *ticks, const struct cpu_time *earlier)
{
    uint64_t total = ticks->total;
    uint64_t system = 0;
    if (ticks->system > 0)
        system = (unsigned __int128)ticks->system * total / (ticks->user + ticks->system);
    if (earlier->total <= total)
        system = MIN(MAX(system, earlier->system), total - earlier->user);
    return (struct cpu_time){.user = total - system, .system = system, .total = total};
}
