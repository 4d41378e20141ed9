/* Gives each event of the `counters` and `inscyc` samplers a slot, and opens those that need perf.
 */
#include "daemon/capturer/bpf/sampling/parts.h"
#include "daemon/capturer/feed.h"
#include "daemon/capturer/kernel/obstacle.h"
#include "daemon/capturer/perf/cpus.h"
#include "daemon/capturer/perf/open.h"
#include "proto/base/text.h"

#include <bpf/bpf.h>

struct slot {
    struct counters *counters;
    char *name; /* null while it is free */
    enum counter_source source;
    struct perf_event_attr attr;
};

static const struct counter_config inscyc_events[COUNTER_SLOT_FIRST_FREE] = {
    [COUNTER_SLOT_INSTRUCTIONS] = {"instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    [COUNTER_SLOT_CYCLES] = {"cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
};

static const enum counter_source kept_by_threads[] = {
    [PERF_COUNT_SW_TASK_CLOCK] = COUNTER_FROM_RUN_TIME,
    [PERF_COUNT_SW_PAGE_FAULTS] = COUNTER_FROM_FAULTS,
    [PERF_COUNT_SW_CONTEXT_SWITCHES] = COUNTER_FROM_SWITCHES,
    [PERF_COUNT_SW_CPU_MIGRATIONS] = COUNTER_FROM_MIGRATIONS,
    [PERF_COUNT_SW_PAGE_FAULTS_MIN] = COUNTER_FROM_MINOR_FAULTS,
    [PERF_COUNT_SW_PAGE_FAULTS_MAJ] = COUNTER_FROM_MAJOR_FAULTS,
};

struct counters {
    struct capturer *capturer;
    struct slot slots[COUNTER_SLOTS];
};

static enum counter_source source_of(const struct counter_config *counter, enum counter_scope scope)
{
    bool may_be_kept = scope == COUNTER_SCOPE_THREAD && counter->type == PERF_TYPE_SOFTWARE &&
                       counter->config < ARRAY_LENGTH(kept_by_threads);
    return may_be_kept ? kept_by_threads[counter->config] : COUNTER_FROM_PERF;
}

/* Pinned, so that a total is never an estimate: an event that does not fit cannot be read. */
static struct perf_event_attr attr_of(const struct counter_config *counter)
{
    return (struct perf_event_attr){.type = counter->type, .config = counter->config, .pinned = 1};
}

/* A lack of the event is reported first, because no permission would mend that. */
static int want_perf_event(struct counters *counters, const struct counter_config *counter,
                           struct error *error)
{
    struct perf_event_attr attr = attr_of(counter);
    attr.disabled = 1;
    AUTO_CLOSE int fd = perf_open(&attr, 0, -1, error);
    if (fd < 0)
        return error_prefix(error, "%s", counter->name);
    if (counters->capturer->setup.restricted)
        return error_set(error, ERROR_PERMISSION_DENIED,
                         "%s: this is counted on whole CPUs, where other users run too; join the "
                         "group kperf, or count a thread's task-clock, page-faults, minor-faults, "
                         "major-faults, context-switches or cpu-migrations",
                         counter->name);
    if (obstacle_lacks_helper(BPF_FUNC_perf_event_read))
        return error_set(error, ERROR_UNSUPPORTED,
                         "%s: this kernel lacks the helper bpf_perf_event_read(); use another "
                         "kernel, or sample on the event with --on perf:%s",
                         counter->name, counter->name);
    programs_want(counters->capturer->programs, "counters_switch");
    return 0;
}

static int select_for_action(struct counters *counters, const struct action_config *action,
                             struct error *error)
{
    ARRAY_FOREACH (counter, inscyc_events, ARRAY_LENGTH(inscyc_events))
        if ((action->samplers & SAMPLER_BIT(SAMPLER_INSCYC)) &&
            want_perf_event(counters, counter, error) < 0)
            return error_prefix(error, "inscyc needs hardware counters");
    ARRAY_FOREACH (counter, action->counters, action->n_counters)
        if (source_of(counter, action->counter_scope) == COUNTER_FROM_PERF &&
            want_perf_event(counters, counter, error) < 0)
            return error_prefix(error, "counters");
    return 0;
}

static int select_programs(void *user, struct error *error)
{
    struct counters *counters = user;
    /* Threads' totals stay right only while every switch is seen. */
    if (counters->capturer->kernel_side &&
        counters->capturer->kernel_side->bss->sampling.perf_slots != 0)
        programs_want(counters->capturer->programs, "counters_switch");
    ARRAY_FOREACH (action, counters->capturer->config->sampling.actions, ACTIONS_MAX + 1)
        if (select_for_action(counters, action, error) < 0)
            return error_prefix(error, "action %u", action->id);
    return 0;
}

/* The map holds the event open. */
static int open_on_cpu(int cpu, void *user, struct error *error)
{
    const struct slot *slot = user;
    if (cpu >= COUNTER_CPUS_MAX)
        return error_set(error, ERROR_LIMIT_EXCEEDED, "counters work on at most %d CPUs",
                         COUNTER_CPUS_MAX);
    AUTO_CLOSE int fd = perf_open(&slot->attr, -1, cpu, error);
    if (fd < 0)
        return fd;
    uint32_t index = cpu * COUNTER_SLOTS + (slot - slot->counters->slots);
    if (bpf_map_update_elem(bpf_map__fd(slot->counters->capturer->kernel_side->maps.counter_events),
                            &index, &fd, BPF_ANY))
        return error_from_errno(error, errno, "cannot hand a counter to the BPF programs");
    return 0;
}

static int fill_slot(struct counters *counters, uint32_t number,
                     const struct counter_config *counter, enum counter_source source,
                     struct error *error)
{
    struct slot *slot = &counters->slots[number];
    if (slot->name)
        return 0;
    *slot = (struct slot){counters, .source = source, .attr = attr_of(counter)};
    if (source == COUNTER_FROM_PERF) {
        if (cpus_add(counters->capturer->cpus, open_on_cpu, slot, error) < 0)
            return error_prefix(error, "%s", counter->name);
        counters->capturer->kernel_side->bss->sampling.perf_slots |= 1U << number;
    }
    slot->name = xstrdup(counter->name);
    struct raw_counter_slot raw = {
        .header = feed_header(RAW_COUNTER_SLOT, arming_time(counters->capturer), 0, 0),
        .slot = number,
        .source = source};
    feed_record(counters->capturer, &raw, offsetof(struct raw_counter_slot, name), slot->name);
    return 0;
}

/* Returns the number of the counter's slot. */
static int take_slot(struct counters *counters, const struct counter_config *counter,
                     enum counter_source source, struct error *error)
{
    for (int number = COUNTER_SLOT_FIRST_FREE; number < COUNTER_SLOTS; number++) {
        const struct slot *slot = &counters->slots[number];
        if (!slot->name || (slot->source == source && text_equal(slot->name, counter->name)))
            return fill_slot(counters, number, counter, source, error) ?: number;
    }
    return error_set(error, ERROR_LIMIT_EXCEEDED,
                     "%s: one run of a session counts at most %d different events; use fewer",
                     counter->name, COUNTER_SLOTS - COUNTER_SLOT_FIRST_FREE);
}

static int arm_action(struct counters *counters, uint32_t id, struct error *error)
{
    const struct action_config *action = &counters->capturer->config->sampling.actions[id];
    struct action_counters wanted = {.per_cpu = action->counter_scope == COUNTER_SCOPE_CPU};
    ARRAY_FOREACH (counter, action->counters, action->n_counters) {
        int number = take_slot(counters, counter, source_of(counter, action->counter_scope), error);
        if (number < 0)
            return error_prefix(error, "action %u: counters", id);
        wanted.slots |= 1U << number;
    }
    counters->capturer->kernel_side->bss->sampling.counters[id] = wanted;
    return 0;
}

static int arm(void *user, struct error *error)
{
    struct counters *counters = user;
    for (uint32_t number = 0; number < COUNTER_SLOT_FIRST_FREE; number++)
        if (sampler_is_wanted(counters->capturer, SAMPLER_INSCYC) &&
            fill_slot(counters, number, &inscyc_events[number], COUNTER_FROM_PERF, error) < 0)
            return error_prefix(error, "inscyc");
    for (uint32_t id = 1; id <= ACTIONS_MAX; id++)
        if (arm_action(counters, id, error) < 0)
            return error_code(error);
    return 0;
}

const struct feature counters_feature = {
    .size = sizeof(struct counters), .select = select_programs, .arm = arm};
