#include "daemon/capturer/bpf/events/sources.h"

#include "daemon/capturer/bpf/descriptors.h"
#include "daemon/capturer/bpf/events/rules.h"
#include "daemon/capturer/bpf/feature.h"
#include "daemon/capturer/kernel/percpu.h"
#include "proto/base/text.h"
#include "proto/config/events/syscalls.h"

#define SOURCE_PROGRAMS_MAX 12

/* In the order of attachment, which is that of running where two share a tracepoint. */
static const struct source {
    uint32_t mask;
    uint32_t value;
    bool pends; /* under `"defer": "auto"` */
    const char *programs[SOURCE_PROGRAMS_MAX];
} known_sources[] = {
    {DEBUGID_EVENT_MASK, EVENT_PATH, true, {"event_late_path", "event_late_second_path"}},
    {SUBCLASS_SYSCALL_MASK, SUBCLASS_SYSCALL, true, {"event_syscall_start", "event_syscall_end"}},
    {DEBUGID_EVENT_MASK, EVENT_PATH, true, {"event_path", "event_second_path"}},
    {DEBUGID_EVENT_MASK, EVENT_SWITCH, true, {"event_switch"}},
    {DEBUGID_EVENT_MASK, EVENT_IDLE, true, {"event_idle"}},
    {DEBUGID_EVENT_MASK, EVENT_WAKEUP, true, {"event_wakeup", "event_first_wakeup"}},
    {DEBUGID_EVENT_MASK,
     EVENT_IRQ,
     false,
     {"event_irq_start", "event_irq_end", "event_local_timer_start", "event_local_timer_end",
      "event_reschedule_start", "event_reschedule_end", "event_call_function_start",
      "event_call_function_end", "event_call_function_single_start",
      "event_call_function_single_end", "event_irq_work_start", "event_irq_work_end"}},
    {DEBUGID_EVENT_MASK, EVENT_SOFT_IRQ, false, {"event_soft_irq_start", "event_soft_irq_end"}},
    {DEBUGID_EVENT_MASK, EVENT_TIMER_SET, false, {"event_timer_set"}},
    {DEBUGID_EVENT_MASK, EVENT_TIMER_FIRED, false, {"event_timer_set", "event_timer_fired"}},
    {DEBUGID_EVENT_MASK, EVENT_CALLBACK_WORK, false, {"event_work_start", "event_work_end"}},
    {DEBUGID_EVENT_MASK, EVENT_CALLBACK_TIMER, false, {"event_timer_start", "event_timer_end"}},
    {DEBUGID_EVENT_MASK,
     EVENT_CALLBACK_HRTIMER,
     false,
     {"event_hrtimer_start", "event_hrtimer_end"}},
    {DEBUGID_EVENT_MASK, EVENT_THREAD_NEW, false, {"event_thread_new"}},
    {DEBUGID_EVENT_MASK, EVENT_EXEC, false, {"event_exec"}},
    {DEBUGID_EVENT_MASK, EVENT_THREAD_EXIT, false, {"event_thread_exit"}},
    {DEBUGID_EVENT_MASK, EVENT_THREAD_RENAME, false, {"event_thread_rename"}},
};

static bool triggers_pend(struct sources *sources, const struct source *source)
{
    const struct events_config *events = &sources->capturer->config->events;
    ARRAY_FOREACH (entry, events->entries, events->n_entries) {
        if (entry->use != USE_TRIGGER || entry->spec.kind != EVENT_KIND_DEBUGID ||
            !event_pattern_overlaps(&entry->spec.pattern, source->mask, source->value))
            continue;
        const struct action_config *action =
            &sources->capturer->config->sampling.actions[events->triggers[entry->index].action];
        if (action->defer == DEFER_AUTO && (action->samplers & SAMPLERS_USER))
            return true;
    }
    return false;
}

/* Which interrupts have tracepoints depends on how the kernel was configured. */
static void want_twin(struct sources *sources, const char *name, const struct event_table *table,
                      bool is_interrupt)
{
    AUTO_FREE char *twin = xasprintf("%s%s", name, table->n_triggers > 0 ? "_firing" : "");
    programs_want_if_possible(sources->capturer->programs, twin,
                              is_interrupt ? "those interrupts are not traced" : NULL);
}

void sources_select(struct sources *sources, const struct event_table *table)
{
    bool pends = false;
    ARRAY_FOREACH (source, known_sources, ARRAY_LENGTH(known_sources)) {
        if (!rules_want(table, source->mask, source->value))
            continue;
        ARRAY_FOREACH (program, source->programs, SOURCE_PROGRAMS_MAX)
            if (*program)
                want_twin(sources, *program, table, source->value == EVENT_IRQ);
        pends |= source->pends && triggers_pend(sources, source);
    }
    if (sources->capturer->config->events.hears_programs)
        want_twin(sources, "event_from_program", table, false);
    if (rules_want(table, DEBUGID_EVENT_MASK, EVENT_FAULT))
        programs_want(sources->capturer->programs, "event_fault");
    if (pends)
        programs_want_pending(sources->capturer->programs);
}

static void describe_paths(struct event_settings *settings)
{
    for (int is_32bit = 0; is_32bit <= 1; is_32bit++) {
        for (uint32_t number = 0; number < PATH_SYSCALLS_MAX; number++) {
            const char *name = syscall_name(number, is_32bit);
            settings->path_arguments[is_32bit][number] = name ? syscall_path_arguments(name) : 0;
        }
    }
}

/* Without these two, an interrupt's event only lacks the place that it interrupted. */
static void find_interrupt_entry(struct event_settings *settings)
{
    AUTO_FCLOSE FILE *symbols = fopen("/proc/kallsyms", "re");
    AUTO_FREE char *line = NULL;
    size_t capacity = 0;
    while (symbols && getline(&line, &capacity, symbols) > 0) {
        const char *name = strrchr(line, ' ');
        if (text_equal(name, " __irqentry_text_start\n"))
            settings->irq_entry_start = strtoull(line, NULL, 16);
        if (text_equal(name, " __irqentry_text_end\n")) {
            settings->irq_entry_end = strtoull(line, NULL, 16);
            return;
        }
    }
    settings->irq_entry_start = 0;
}

static int open_faults(struct sources *sources, struct error *error)
{
    for (size_t is_major = 0; is_major < ARRAY_LENGTH(sources->faults); is_major++) {
        struct perf_event_attr attr = {
            .type = PERF_TYPE_SOFTWARE,
            .config = is_major ? PERF_COUNT_SW_PAGE_FAULTS_MAJ : PERF_COUNT_SW_PAGE_FAULTS_MIN,
            .sample_period = 1,
        };
        if (!sources->faults[is_major] &&
            percpu_event_new(sources->capturer, &attr, "event_fault", is_major,
                             &sources->faults[is_major], error) < 0)
            return error_prefix(error, "fault");
    }
    return 0;
}

int sources_arm(struct sources *sources, const struct event_table *table, struct error *error)
{
    struct event_settings *settings = &sources->capturer->kernel_side->bss->event_settings;
    if (rules_want(table, DEBUGID_EVENT_MASK, EVENT_PATH))
        describe_paths(settings);
    if (rules_want(table, SUBCLASS_SYSCALL_MASK, SUBCLASS_SYSCALL))
        descriptors_arm(sources->capturer);
    if (rules_want(table, DEBUGID_EVENT_MASK, EVENT_IRQ) && settings->irq_entry_end == 0)
        find_interrupt_entry(settings);
    if (rules_want(table, DEBUGID_EVENT_MASK, EVENT_FAULT))
        return open_faults(sources, error);
    sources_disarm(sources);
    return 0;
}

void sources_disarm(struct sources *sources)
{
    ARRAY_FOREACH (fault, sources->faults, ARRAY_LENGTH(sources->faults))
        percpu_event_free(TAKE(*fault));
}
