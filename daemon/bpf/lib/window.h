/* Reads words that lie one above the other, a page at a time: a helper costs the target as much for
 * a word as for a few thousand bytes. */
#pragma once

#include "daemon/bpf/lib/memory.h"

#define WINDOW_WORDS (ARCH_PAGE_SIZE_MIN / sizeof(__u64))

struct window {
    __u64 is_taken;
    __u64 start;
    __u64 length;
    __u64 words[WINDOW_WORDS];
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct window);
} windows SEC(".maps");

/* This CPU's, or null if a program that was interrupted has it. */
static __always_inline struct window *window_take(void)
{
    __u32 zero = 0;
    struct window *window = bpf_map_lookup_elem(&windows, &zero);
    if (!window || __sync_lock_test_and_set(&window->is_taken, true))
        return NULL;
    window->length = 0;
    return window;
}

static __always_inline void window_release(struct window *window)
{
    if (window)
        *(volatile __u64 *)&window->is_taken = false;
}

/* The word at an aligned ADDRESS of user memory, or 0. WINDOW may be null. */
static __always_inline __u64 window_word(struct window *window, __u64 address,
                                         struct task_struct *task, const bool remote)
{
    if (!window)
        return memory_word(address, task, remote);
    if (address - window->start >= window->length) {
        __u32 to_page_end = (~address & (ARCH_PAGE_SIZE_MIN - 1)) + 1;
        window->start = address;
        window->length = to_page_end;
        memory_read(window->words, to_page_end, address, task, remote);
    }
    return window->words[(address - window->start) / sizeof(__u64) % WINDOW_WORDS];
}
