#include "daemon/worker/analyse/state.h"

#include "daemon/worker/analyse/run_state.h"
#include "proto/base/json/write.h"
#include "proto/wire/names.h"

#include <sys/param.h>

#define SIGNAL_STOP_STOPPED 0x1
#define RUN_MODE_COMPLEMENT_SHIFT 16

static void on_counter_slot(struct samplers *samplers, const struct raw_counter_slot *raw)
{
    samplers->counter_slots[raw->slot].name = xstrdup(raw->name);
    samplers->counter_slots[raw->slot].source = raw->source;
}

/* A thread runs on for a moment after its exit is reported, so it is forgotten a few exits later.
 */
static void forget_thread(struct samplers *samplers, uint32_t tid)
{
    struct cpu_time *time = TABLE_FIND(&samplers->cpu_times, samplers->exited[samplers->oldest]);
    if (time)
        table_remove(&samplers->cpu_times, time);
    samplers->exited[samplers->oldest] = tid;
    samplers->oldest = (samplers->oldest + 1) % EXITS_REMEMBERED;
}

void state_on_record(struct samplers *samplers, const struct raw_header *record)
{
    if (record->kind == RAW_SYSTEM)
        samplers->system_memory = ((const struct raw_system *)record)->memory;
    else if (record->kind == RAW_COUNTER_SLOT)
        on_counter_slot(samplers, (const struct raw_counter_slot *)record);
    else if (record->kind == RAW_THREAD_EXIT)
        forget_thread(samplers, record->thread.tid);
}

void state_complete(struct samplers *samplers, struct raw_sample *sample)
{
    struct raw_state *state = (struct raw_state *)((char *)sample + sample->state_offset);
    state->system = samplers->system_memory;
    if (!(sample->samplers & SAMPLER_BIT(SAMPLER_SCHED)))
        return;
    /* Nothing would remove an entry for a thread that is unseen, or whose exit has passed. */
    uint32_t tid = sample->header.thread.tid;
    struct cpu_time *earlier = TABLE_FIND(&samplers->cpu_times, tid);
    if (!earlier && tid != 0 && !(run_state_mode(state) & RUN_MODE_TERMINATING))
        earlier = TABLE_INSERT(&samplers->cpu_times, tid, struct cpu_time, NULL);
    state->cpu_time = cpu_time_scale(&state->cpu_time, earlier ?: &(struct cpu_time){0});
    if (earlier)
        *earlier = state->cpu_time;
}

static void put_thread(struct samplers *samplers, struct buffer *out, const struct raw_state *state)
{
    uint32_t mode = run_state_mode(state);
    json_put_flags(out, "run_mode", mode, run_mode_names, RUN_MODE_BITS);
    json_put_uint(out, "run_mode_word", ~mode << RUN_MODE_COMPLEMENT_SHIFT | mode);
}

static void put_sched(struct samplers *samplers, struct buffer *out, const struct raw_state *state)
{
    json_put_uint(out, "user_time", state->cpu_time.user);
    json_put_uint(out, "system_time", state->cpu_time.system);
    json_put_uint(out, "runnable_time", state->cpu_time.total + state->run_delay);
    json_put_flags(out, "state", run_state_mode(state), run_mode_names, RUN_MODE_BITS);
    json_put_int(out, "base_priority", state->normal_priority);
    json_put_int(out, "priority", state->priority);
    json_put_uint(out, "requested_qos", run_state_requested_qos(state));
    json_put_uint(out, "effective_qos", run_state_effective_qos(state));
    json_put_bool(out, "promoted", state->priority < state->normal_priority);
    json_put_uint(out, "timer_slack", state->timer_slack);
    json_put_uint(out, "policy", state->policy);
    json_put_int(out, "nice", run_state_nice(state));
}

static void put_snapshot(struct samplers *samplers, struct buffer *out,
                         const struct raw_state *state)
{
    if (state->woken_at > samplers->start)
        json_put_uint(out, "last_made_runnable", state->woken_at - samplers->start);
    json_put_uint(out, "suspend_count", (run_state_mode(state) & RUN_MODE_SUSPENDED) != 0);
    json_put_uint(out, "io_tier", run_state_io_tier(state));
    json_open(out, "flags", '[');
    if (run_state_effective_qos(state) <= QOS_BACKGROUND)
        json_put_string(out, NULL, "background");
    if (run_state_is_idle_worker(state))
        json_put_string(out, NULL, "idle_worker");
    json_close(out, ']');
}

static void put_task(struct samplers *samplers, struct buffer *out, const struct raw_state *state)
{
    struct cpu_time ended = cpu_time_scale(&state->ended_threads, &(struct cpu_time){0});
    json_put_uint(out, "suspend_count",
                  (state->process_flags & SIGNAL_STOP_STOPPED) || run_state_is_frozen(state));
    if (state->page_ins >= 0)
        json_put_uint(out, "page_ins", state->page_ins);
    json_put_uint(out, "ended_user_time", ended.user);
    json_put_uint(out, "ended_system_time", ended.system);
}

/* Each CPU adds to these in batches, so a small one can be below zero. */
static uint64_t bytes_of(const struct raw_state *state, enum page_kind kind)
{
    return MAX(state->pages[kind], 0) * page_size();
}

static void put_memory(struct samplers *samplers, struct buffer *out, const struct raw_state *state)
{
    json_put_uint(out, "footprint",
                  bytes_of(state, PAGES_ANONYMOUS) + bytes_of(state, PAGES_SHARED) +
                      bytes_of(state, PAGES_SWAPPED) + state->page_table_bytes);
    json_put_uint(out, "file", bytes_of(state, PAGES_FILE));
    json_put_uint(out, "anonymous", bytes_of(state, PAGES_ANONYMOUS));
    json_put_uint(out, "shared", bytes_of(state, PAGES_SHARED));
    json_put_uint(out, "swapped", bytes_of(state, PAGES_SWAPPED));
    json_put_uint(out, "page_tables", state->page_table_bytes);
}

static void put_system(struct samplers *samplers, struct buffer *out, const struct raw_state *state)
{
    static const char *const names[SYSTEM_FIELD_COUNT] = {
        [SYSTEM_FREE] = "free",
        [SYSTEM_AVAILABLE] = "available",
        [SYSTEM_FILE] = "file",
        [SYSTEM_ANONYMOUS] = "anonymous",
        [SYSTEM_COMPRESSED] = "compressed",
    };
    for (int field = 0; field < SYSTEM_FIELD_COUNT; field++)
        if (state->system.valid >> field & 1)
            json_put_uint(out, names[field], state->system.bytes[field]);
}

static void put_counter_slots(struct samplers *samplers, struct buffer *out,
                              const struct raw_state *state, uint32_t slots)
{
    const uint64_t kept[] = {
        [COUNTER_FROM_FAULTS] = state->minor_faults + state->major_faults,
        [COUNTER_FROM_MINOR_FAULTS] = state->minor_faults,
        [COUNTER_FROM_MAJOR_FAULTS] = state->major_faults,
        [COUNTER_FROM_SWITCHES] = state->switches,
        [COUNTER_FROM_MIGRATIONS] = state->migrations,
        [COUNTER_FROM_RUN_TIME] = state->cpu_time.total,
    };
    for (int slot = 0; slot < COUNTER_SLOTS; slot++) {
        /* A name has passed counter_parse(), so it needs no escaping. */
        const char *name = samplers->counter_slots[slot].name;
        if (!(slots >> slot & 1) || !name)
            continue;
        if (samplers->counter_slots[slot].source != COUNTER_FROM_PERF)
            json_put_uint(out, name, kept[samplers->counter_slots[slot].source]);
        else if (state->counters.valid >> slot & 1)
            json_put_uint(out, name, state->counters.totals[slot]);
    }
}

static void put_inscyc(struct samplers *samplers, struct buffer *out, const struct raw_state *state)
{
    put_counter_slots(samplers, out, state,
                      1U << COUNTER_SLOT_INSTRUCTIONS | 1U << COUNTER_SLOT_CYCLES);
}

static void put_counters(struct samplers *samplers, struct buffer *out,
                         const struct raw_state *state)
{
    put_counter_slots(samplers, out, state, state->counters.named);
}

static void (*const writers[SAMPLER_COUNT])(struct samplers *, struct buffer *,
                                            const struct raw_state *) = {
    [SAMPLER_THREAD] = put_thread,     [SAMPLER_SCHED] = put_sched,
    [SAMPLER_SNAPSHOT] = put_snapshot, [SAMPLER_INSCYC] = put_inscyc,
    [SAMPLER_TASK] = put_task,         [SAMPLER_MEMORY] = put_memory,
    [SAMPLER_SYSTEM] = put_system,     [SAMPLER_COUNTERS] = put_counters,
};

void state_put(struct samplers *samplers, struct buffer *out, const struct raw_sample *sample,
               const struct raw_queue *queue)
{
    const struct raw_state *state = (const void *)((const char *)sample + sample->state_offset);
    for (int sampler = 0; sampler < SAMPLER_COUNT; sampler++) {
        if (!writers[sampler] || !(sample->samplers & SAMPLER_BIT(sampler)) ||
            (sampler == SAMPLER_MEMORY && !state->has_memory))
            continue;
        json_open(out, sampler_names[sampler], '{');
        writers[sampler](samplers, out, state);
        if (sampler == SAMPLER_THREAD && queue && queue->slot != 0)
            json_put_hex(out, "queue_slot", queue->slot);
        json_close(out, '}');
    }
}
