/* The access rule, applied in the kernel: ptrace's rule for reading a process, without Yama. */
#pragma once

#include "daemon/bpf/lib/ring.h"

#define DUMPABLE_MASK 3
#define DUMPABLE_BY_OWNER 1
#define USER_NAMESPACE_LEVELS_MAX 33

/* Dumpability has had three homes: a word of flags, a bitmap of them, and a structure of its own.
 */
struct mm_struct___flag_word {
    unsigned long flags;
} KERNEL_TYPE;

struct mm_struct___flag_bitmap {
    struct access_bits flags;
} KERNEL_TYPE;

/* Reads a member as a plain number, whatever wraps it in this kernel. */
#define READ_AS(type, member)                            \
    ({                                                   \
        type value_ = 0;                                 \
        bpf_core_read(&value_, sizeof(type), &(member)); \
        value_;                                          \
    })

/* A global function takes only numbers, and the verifier sees through a cast but not a copy. */
static __always_inline __u64 address_of(const void *pointer)
{
    __u64 address = 0;
    bpf_probe_read_kernel(&address, sizeof(address), &pointer);
    return address;
}

static __always_inline bool is_dumpable(struct task_struct *task, void *mm)
{
    if (bpf_core_field_exists(task->exec_state))
        return BPF_CORE_READ(task, exec_state, dumpable) == DUMPABLE_BY_OWNER;
    struct mm_struct___flag_word *word = mm;
    struct mm_struct___flag_bitmap *bitmap = mm;
    __u64 flags = bpf_core_field_exists(word->flags) ? READ_AS(__u64, word->flags)
                                                     : READ_AS(__u64, bitmap->flags);
    return (flags & DUMPABLE_MASK) == DUMPABLE_BY_OWNER;
}

/* Capabilities in a user namespace that the creator made are worth nothing outside it. */
static __always_inline bool has_extra_capabilities(struct cred *cred)
{
    if (READ_AS(__u64, cred->cap_permitted) == 0)
        return false;
    struct user_namespace *users = BPF_CORE_READ(cred, user_ns);
    for (int i = 0; i < USER_NAMESPACE_LEVELS_MAX && BPF_CORE_READ(users, level) > 1; i++)
        users = BPF_CORE_READ(users, parent);
    return BPF_CORE_READ(users, level) != 1 || READ_AS(__u32, users->owner) != settings.creator_uid;
}

/* Global, so that it is verified only once. */
__noinline int task_passes_access_rule(__u64 address)
{
    struct task_struct *task = (struct task_struct *)address;
    struct cred *cred = BPF_CORE_READ(task, real_cred);
    __u32 uid = settings.creator_uid;
    __u32 gid = settings.creator_gid;
    if (READ_AS(__u32, cred->uid) != uid || READ_AS(__u32, cred->euid) != uid ||
        READ_AS(__u32, cred->suid) != uid || READ_AS(__u32, cred->gid) != gid ||
        READ_AS(__u32, cred->egid) != gid || READ_AS(__u32, cred->sgid) != gid ||
        has_extra_capabilities(cred))
        return false;
    /* A thread that is exiting has no memory left to protect. */
    struct mm_struct *mm = BPF_CORE_READ((struct task_struct *)address, mm);
    return !mm || is_dumpable(task, mm);
}

/* Whether the session's creator may know about TASK. Any task pointer will do. */
static __always_inline bool task_is_creators(const struct task_struct *task)
{
    return !is_restricted || task_passes_access_rule(address_of(task));
}
