/* Adds what describes a thread's current work to its capture. */
#pragma once

#include "daemon/bpf/memory.h"

static __always_inline void dispatch_capture(struct raw_capture *capture, struct memory_copy *copy,
                                             struct task_struct *task, __u32 samplers,
                                             const bool remote)
{
}
