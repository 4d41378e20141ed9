/* Runs the actions that an event triggers, and defines the programs that events come from.
 *
 * All frames of a call chain share 512 bytes of stack, and an action needs most of them. So a
 * program first calls its source, which has the event on its own frame, and runs the actions after
 * that has returned. */
#pragma once

#include "daemon/bpf/lib/action.h"
#include "daemon/bpf/lib/event/judge.h"

struct firing {
    struct moment moment;
    __u32 actions; /* bit 0 is action 1 */
};

static long run_if_due(__u32 index, struct firing *firing)
{
    __u32 actions = firing->actions >> (index & (ACTIONS_MAX - 1));
    if (actions & 1)
        action_run(&firing->moment, index + 1);
    return actions <= 1;
}

typedef int event_source(struct firing *firing, __u64 *context);

static __always_inline int run_source(event_source *source, void *context, const bool may_fire)
{
    struct firing firing = {.moment.context = context};
    source(&firing, context);
    if (!may_fire || !firing.moment.mark)
        return 0;
    bpf_loop(ACTIONS_MAX, run_if_due, &firing, 0);
    /* The return hook may have run already. */
    if (firing.moment.returning)
        pend_resolve(firing.moment.task, firing.moment.mark);
    return 0;
}

/* Verifying the actions takes most of a program's load time, so a session with no triggers loads a
 * twin without them. While a change of configuration has both attached, only one of them works. */
static __always_inline bool twin_is_in_force(bool may_fire)
{
    return (event_settings.tables[event_settings.active & 1].n_triggers > 0) == may_fire;
}

#define EVENT_TWIN(tracepoint, name, source, may_fire)                                 \
    SEC("tp_btf/" tracepoint)                                                          \
    int name(void *context)                                                            \
    {                                                                                  \
        return twin_is_in_force(may_fire) ? run_source(source, context, may_fire) : 0; \
    }

/* Defines the programs NAME and NAME_firing. The body that follows is their source: it has
 * `firing`, `ctx`, and the tracepoint's ARGUMENTS as libbpf's BPF_PROG() gives them. */
#define EVENT_SOURCE(tracepoint, name, arguments...)                                        \
    static __always_inline int name##_body(struct firing *firing, __u64 *ctx, ##arguments); \
    static __noinline int name##_source(struct firing *firing, __u64 *ctx)                  \
    {                                                                                       \
        _Pragma("GCC diagnostic push")                                                      \
            _Pragma("GCC diagnostic ignored \"-Wint-conversion\"") return name##_body(      \
                firing, ___bpf_ctx_cast(arguments));                                        \
        _Pragma("GCC diagnostic pop")                                                       \
    }                                                                                       \
    EVENT_TWIN(tracepoint, name, name##_source, false)                                      \
    EVENT_TWIN(tracepoint, name##_firing, name##_source, true)                              \
    static __always_inline int name##_body(struct firing *firing, __u64 *ctx, ##arguments)
