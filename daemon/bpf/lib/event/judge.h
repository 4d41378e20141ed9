/* Matches an event against the session's rules. The functions are global, so that each program
 * verifies them once. */
#pragma once

#include "daemon/bpf/lib/loop.h"
#include "daemon/ipc/kdebug.h"

struct event_settings event_settings;

struct event_facts {
    __u32 debugid;
    __u32 flags;
    __u32 name_key;
    __u32 triggers; /* those that matched */
    __u8 table;
    struct event_extras extras; /* of the rules that matched */
    __u64 fields[FIELD_COUNT];  /* what conditions read: on an end, the arguments are its start's */
};

static __always_inline struct event_table *event_table_of(const struct event_facts *facts)
{
    return &event_settings.tables[facts->table & 1];
}

static __always_inline bool event_is_end(const struct event_facts *facts)
{
    return (facts->debugid & DEBUGID_FUNCTION_MASK) == EVENT_END;
}

static __always_inline bool field_is_known(const struct event_facts *facts, __u64 field)
{
    if (field == FIELD_RESULT)
        return facts->flags & EVENT_HAS_RESULT;
    if (event_is_end(facts))
        return facts->flags & EVENT_HAS_START;
    return field != FIELD_DURATION;
}

__noinline int term_holds(const struct condition_term *term, const struct event_facts *facts)
{
    if (!term || !facts)
        return false;
    __u64 field = term->field;
    barrier_var(field);
    if (field >= FIELD_COUNT)
        return false;
    return field_is_known(facts, field) && term_is_met_by(term, facts->fields[field]);
}

/* CHOICE is a field plus one. 0 if the event lacks it. */
__noinline __u64 event_field(const struct event_facts *facts, __u64 choice)
{
    __u64 field = choice - 1;
    barrier_var(field);
    if (!facts || field >= FIELD_COUNT)
        return 0;
    __u64 value = facts->fields[field];
    return field_is_known(facts, field) ? value : 0;
}

__noinline int condition_holds(const struct event_pattern *pattern, const struct event_facts *facts)
{
    if (!pattern)
        return false;
    bool holds = true;
    FOR_BELOW (i, pattern->n_terms, CONDITION_TERMS_MAX) {
        const struct condition_term *term = &pattern->terms[i];
        if (term->follows_or && holds)
            return true;
        if (term->follows_or || holds)
            holds = term_holds(term, facts);
    }
    return holds;
}

static long judge_by_rule(__u64 index, struct event_facts **pointer)
{
    struct event_facts *facts = *pointer;
    index = (__u32)index;
    barrier_var(index);
    if (index >= EVENT_RULES_MAX)
        return 1;
    const struct event_rule *rule = &event_table_of(facts)->rules[index];
    __u32 masked = facts->debugid & rule->pattern.mask;
    if ((masked != rule->pattern.values[0] && masked != rule->pattern.values[1]) ||
        (rule->pattern.name_key && rule->pattern.name_key != facts->name_key) ||
        (rule->needs && !(rule->needs & facts->flags)) ||
        (rule->pattern.n_terms > 0 && !condition_holds(&rule->pattern, facts)))
        return 0;
    facts->flags |= rule->gives;
    facts->triggers |= rule->triggers;
    facts->extras.weight |= rule->extras.weight;
    if (rule->extras.string) {
        facts->extras.string = rule->extras.string;
        facts->extras.string_length = rule->extras.string_length;
    }
    return 0;
}

/* Adds to the flags and the triggers of FACTS. */
__noinline int event_judge(struct event_facts *facts)
{
    if (!facts)
        return 0;
    struct event_facts *pointer = facts;
    bpf_loop(event_table_of(facts)->n_rules, judge_by_rule, &pointer, 0);
    if ((facts->debugid & DEBUGID_CLASS_MASK) == CLASS_PROFILER)
        facts->triggers = 0;
    return 0;
}

/* Counts a firing of a trigger that has a rate limit, and returns whether it is within it. */
static __always_inline bool rate_allows(struct rate_window *window, __u32 max_rate, __u64 time)
{
    const __s64 second = 1000000000;
    __u64 start = window->start;
    if ((__s64)(time - start) >= second &&
        __sync_val_compare_and_swap(&window->start, start, time) == start)
        window->count = 0;
    if (__sync_fetch_and_add(&window->count, 1) < max_rate)
        return true;
    __sync_fetch_and_add(&window->skipped, 1);
    return false;
}

struct trigger_scan {
    __u64 time;
    __u32 table;
    __u32 triggers;
    __u32 actions;
};

static long add_action_of_trigger(__u64 index, struct trigger_scan *scan)
{
    index &= TRIGGERS_MAX - 1;
    __u32 triggers = scan->triggers >> index;
    const struct event_trigger *trigger = &event_settings.tables[scan->table & 1].triggers[index];
    __u32 action = (1UL << (trigger->action & 63)) >> 1;
    if ((triggers & 1) && (action & ~scan->actions) &&
        (!trigger->max_rate ||
         rate_allows(&event_settings.rates[index], trigger->max_rate, scan->time)))
        scan->actions |= action;
    return triggers <= 1;
}

/* The actions of those TRIGGERS that are within their rate limits; bit 0 is action 1. */
__noinline __u32 triggers_to_actions(__u32 table, __u32 triggers, __u64 time)
{
    struct trigger_scan scan = {.time = time, .table = table, .triggers = triggers};
    bpf_loop(TRIGGERS_MAX, add_action_of_trigger, &scan, 0);
    return scan.actions;
}
