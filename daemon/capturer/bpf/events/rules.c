#include "daemon/capturer/bpf/events/rules.h"

#include <assert.h>
#include <string.h>

struct implied_rule {
    uint32_t mask;
    uint32_t value;
    uint16_t needs;
};

static const struct implied_rule latency_measures[] = {
    {DEBUGID_EVENT_MASK, EVENT_WAKEUP, EVENT_FOR_TARGET},
    {DEBUGID_EVENT_MASK, EVENT_SWITCH, EVENT_ON_TARGET | EVENT_FOR_TARGET},
    {DEBUGID_EVENT_MASK, EVENT_TIMER_FIRED, EVENT_CONCERNS_TARGET},
    {DEBUGID_EVENT_MASK, EVENT_THREAD_NEW, EVENT_ON_TARGET},
    {DEBUGID_EVENT_MASK, EVENT_THREAD_EXIT, EVENT_ON_TARGET},
};

/* The sources of the last three see only the target's threads. */
static const struct implied_rule latency_context[] = {
    {DEBUGID_EVENT_MASK, EVENT_SWITCH},
    {DEBUGID_EVENT_MASK, EVENT_WAKEUP},
    {DEBUGID_SUBCLASS_MASK, EVENT_IRQ},
    {DEBUGID_EVENT_MASK, EVENT_TIMER_FIRED},
    {DEBUGID_SUBCLASS_MASK, EVENT_CALLBACK_WORK},
    {DEBUGID_CLASS_MASK, CLASS_THREAD},
    {DEBUGID_EVENT_MASK, EVENT_FAULT},
    {SUBCLASS_SYSCALL_MASK, SUBCLASS_SYSCALL},
    {DEBUGID_EVENT_MASK, EVENT_PATH},
};

static_assert(TRACE_ENTRIES_MAX + TRIGGERS_MAX + RING_SAVE_ON_MAX + ARRAY_LENGTH(latency_measures) +
                      ARRAY_LENGTH(latency_context) <=
                  EVENT_RULES_MAX,
              "the table must hold the longest configuration");

static void admit_types(struct event_table *table, uint32_t mask, uint32_t value)
{
    uint32_t first = value >> 16;
    for (uint32_t type = first; type <= (first | ~mask >> 16); type++)
        table->typefilter[type / 8] |= 1 << type % 8;
}

static void add_rule(struct event_table *table, struct event_rule rule)
{
    const struct event_pattern *pattern = &rule.pattern;
    table->rules[table->n_rules++] = rule;
    admit_types(table, pattern->mask, pattern->values[0]);
    admit_types(table, pattern->mask, pattern->values[1]);
    /* A syscall's end is let through before its subclass is known. */
    if (event_pattern_overlaps(pattern, SUBCLASS_SYSCALL_MASK, SUBCLASS_SYSCALL))
        admit_types(table, SUBCLASS_SYSCALL_MASK, SUBCLASS_SYSCALL);
}

static void add_entry(struct event_table *table, const struct event_entry *entry, uint32_t probe_id)
{
    struct event_rule rule = {.pattern = entry->spec.pattern,
                              .needs = EVENT_CONCERNS_TARGET,
                              .extras = entry->spec.extras};
    rule.pattern.values[0] |= probe_id;
    rule.pattern.values[1] |= probe_id;
    if (entry->use == USE_TRIGGER) {
        rule.needs = EVENT_ON_TARGET;
        rule.triggers = 1U << entry->index;
    } else {
        rule.gives = EVENT_WRITTEN | (entry->use == USE_SAVE_ON ? EVENT_SAVE_ON : 0);
    }
    add_rule(table, rule);
}

static void add_implied(struct event_table *table, const struct implied_rule *rules, size_t count,
                        uint16_t gives)
{
    ARRAY_FOREACH (rule, rules, count)
        add_rule(table, (struct event_rule){.pattern = {rule->mask, {rule->value, rule->value}},
                                            .needs = rule->needs,
                                            .gives = gives});
}

static void add_latency(struct event_table *table, const struct latency_config *latency,
                        bool restricted)
{
    uint16_t written = latency->events != LATENCY_EVENTS_NONE ? EVENT_WRITTEN : 0;
    add_implied(table, latency_measures, ARRAY_LENGTH(latency_measures), EVENT_MEASURED | written);
    if (latency->events != LATENCY_EVENTS_ALL)
        return;
    add_implied(table, latency_context, ARRAY_LENGTH(latency_context), written);
    table->everywhere = !restricted;
}

void rules_build(struct event_table *table, const struct config *config, const uint32_t *probe_ids,
                 bool restricted)
{
    const struct events_config *events = &config->events;
    memset(table, 0, sizeof(*table));
    for (size_t i = 0; i < events->n_entries; i++)
        add_entry(table, &events->entries[i], probe_ids[i]);
    ARRAY_FOREACH (trigger, events->triggers, events->n_triggers)
        table->triggers[table->n_triggers++] =
            (struct event_trigger){trigger->action, trigger->max_rate};
    if (config->latency.enabled)
        add_latency(table, &config->latency, restricted);
}

bool rules_want(const struct event_table *table, uint32_t mask, uint32_t value)
{
    ARRAY_FOREACH (rule, table->rules, table->n_rules)
        if (event_pattern_overlaps(&rule->pattern, mask, value))
            return true;
    return false;
}
