/* Finds the file that a syscall is given, and tells the worker what it is. The file is noted as the
 * call starts. The call holds it until the thread returns to user mode, so it can be described at
 * the call's end even if another thread has closed the descriptor since. */
#pragma once

#include "daemon/bpf/lib/descriptor/describe.h"
#include "daemon/bpf/lib/memory.h"
#include "proto/wire/event_ids.h"

/* A description serves for some 16 ms at most, since a folder on the way may be renamed. */
#define DESCRIPTION_LIFE_SHIFT 24

__u8 descriptor_uses[2][DESCRIPTOR_SYSCALLS_MAX]; /* by 32-bitness and number */

struct held_descriptor {
    __u64 file; /* 0 if the call has none */
    __s32 number;
    __u32 use;
};

/* The functions are global, so that they are verified once. TASK is an address. */
__noinline __u64 descriptor_file(__u64 task, __u32 number)
{
    struct fdtable *table = BPF_CORE_READ((struct task_struct *)task, files, fdt);
    __u64 file = 0;
    if (number < BPF_CORE_READ(table, max_fds))
        bpf_probe_read_kernel(&file, sizeof(file), BPF_CORE_READ(table, fd) + number);
    return file;
}

/* TASK is in syscall NUMBER. Of a poll, only a lone descriptor counts. */
static __always_inline void descriptor_hold(struct held_descriptor *held, struct task_struct *task,
                                            __u64 number, bool is_32bit, const bool remote)
{
    *held = (struct held_descriptor){0};
    barrier_var(number);
    if (number >= DESCRIPTOR_SYSCALLS_MAX)
        return;
    held->use = is_32bit ? descriptor_uses[1][number] : descriptor_uses[0][number];
    if (held->use == DESCRIPTOR_UNUSED)
        return;
    __u64 arguments[EVENT_ARGUMENTS];
    arch_syscall_arguments(arguments, arch_user_registers(task), is_32bit);
    held->number = arguments[0];
    if (held->use == DESCRIPTOR_POLLED &&
        ((__u32)arguments[1] != 1 ||
         memory_read(&held->number, sizeof(held->number), arguments[0], task, remote) < 0))
        return;
    held->file = descriptor_file(address_of(task), held->number);
}

/* Changes whenever the description would. The kernel gives a freed file's address to the next. */
__noinline __u64 descriptor_identity(const struct held_descriptor *held, __u64 time)
{
    if (!held)
        return 0;
    struct file *file = (struct file *)held->file;
    struct dentry *entry = BPF_CORE_READ(file, f_path.dentry);
    struct sock *socket = socket_of(file);
    const __u64 odd = 0x9e3779b97f4a7c15ULL;
    __u64 hash = (held->file * odd + held->number) * odd + (time >> DESCRIPTION_LIFE_SHIFT);
    hash = hash * odd + BPF_CORE_READ(file, f_inode, i_ino);
    if (socket)
        return (hash * odd + BPF_CORE_READ(socket, __sk_common.skc_portpair)) * odd +
               BPF_CORE_READ(socket, __sk_common.skc_state);
    hash = hash * odd + BPF_CORE_READ(entry, d_name.hash_len);
    return (hash * odd + (__u64)BPF_CORE_READ(entry, d_parent)) * odd +
           !BPF_CORE_READ(entry, d_hash.pprev);
}

/* Returns whether the ring had room. TID is the task's in the daemon's namespace. */
__noinline int descriptor_send(const struct held_descriptor *held, __u64 task, __u32 tid,
                               __u32 slot, __u64 time)
{
    if (!held)
        return false;
    struct raw_descriptor *raw = bpf_ringbuf_reserve(&ring, sizeof(*raw), 0);
    if (!raw)
        return false;
    struct file *file = (struct file *)held->file;
    __builtin_memset(raw, 0, __builtin_offsetof(struct raw_descriptor, names));
    raw->header.time = time;
    raw->header.kind = RAW_DESCRIPTOR;
    raw->header.task = BPF_CORE_READ((struct task_struct *)task, pid);
    raw->header.thread.tid = tid;
    raw->number = held->number;
    raw->slot = slot;
    raw->inode = BPF_CORE_READ(file, f_inode, i_ino);
    struct sock *socket = socket_of(file);
    if (socket)
        describe_socket(raw, socket);
    else
        describe_file(raw, file, (struct task_struct *)task);
    ring_submit(raw);
    return true;
}
