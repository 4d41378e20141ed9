/* Pairs the end of a probed function's call with its start. A call is known by its frame and its
 * return address, so one that an exception or a longjmp left is never ended by another, and a fiber
 * or a goroutine may end on another thread. */
#pragma once

#include "daemon/bpf/lib/event/event.h"

struct call_key {
    __u32 process;
    __u32 event;
    __u64 goroutine;
    __u64 frame;
    __u64 return_address;
};

struct open_call {
    __u64 time;
    __u64 arguments[EVENT_ARGUMENTS];
    __u64 is_restarting;
};

/* It is made only for a session that probes. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, OPEN_CALLS_MAX);
    __type(key, struct call_key);
    __type(value, struct open_call);
} open_calls SEC(".maps");

static __always_inline struct call_key call_key_of(const struct probe_site *site,
                                                   struct pt_regs *registers)
{
    struct call_key key = {.process = bpf_get_current_pid_tgid() >> 32,
                           .event = site->debugid & DEBUGID_EVENT_MASK,
                           .frame = BPF_CORE_READ(registers, sp)};
    if (site->role == ROLE_COMEBACK) {
        key.return_address = BPF_CORE_READ(registers, ip);
    } else {
        bpf_probe_read_user(&key.return_address, site->word_size == 4 ? 4 : 8, (void *)key.frame);
        key.frame += site->word_size;
    }
    if (site->convention == CONVENTION_GO)
        key.goroutine = goroutine_anchor_frame(&key.frame, registers);
    return key;
}

/* Returns whether the hit is an event: a call that is new, or the end of one that is open.
 * REGISTERS is their address. Global, so that it is verified once. */
__noinline int call_track(struct probe_site *site, struct event_facts *facts, __u64 registers,
                          __u64 time)
{
    if (!site || !facts)
        return false;
    struct call_key key = call_key_of(site, (struct pt_regs *)registers);
    struct open_call *open = bpf_map_lookup_elem(&open_calls, &key);
    if (site->role == ROLE_CALL && !(open && open->is_restarting)) {
        struct open_call call = {.time = time};
        __builtin_memcpy(call.arguments, facts->fields, sizeof(call.arguments));
        bpf_map_update_elem(&open_calls, &key, &call, BPF_ANY);
        __sync_fetch_and_add(&site->n_calls, 1);
        return true;
    }
    if (!open)
        return false;
    if (site->role == ROLE_CALL || site->role == ROLE_RESTART) {
        open->is_restarting = site->role == ROLE_RESTART;
        return false;
    }
    __builtin_memcpy(facts->fields, open->arguments, sizeof(open->arguments));
    facts->fields[FIELD_DURATION] = time - open->time;
    facts->flags |= EVENT_HAS_START;
    bpf_map_delete_elem(&open_calls, &key);
    __sync_fetch_and_add(&site->n_calls, 1);
    return true;
}
