/* The kernel structures that the programs read. Only the members in use are declared; libbpf finds
 * their offsets in the running kernel's BTF. */
#pragma once

#include <linux/bpf.h>
#include <linux/types.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#define KERNEL_TYPE __attribute__((preserve_access_index))

#define PF_EXITING 0x4
#define PF_IO_WORKER 0x10
#define PF_KTHREAD 0x200000
#define CLONE_THREAD 0x10000
#define ENOSYS 38
#define PID_LEVELS_MAX 32

struct pt_regs {
    unsigned long r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
    unsigned long orig_ax, ip, sp;
} KERNEL_TYPE;

struct ns_common {
    unsigned int inum;
} KERNEL_TYPE;

struct pid_namespace {
    struct ns_common ns;
} KERNEL_TYPE;

struct upid {
    int nr;
    struct pid_namespace *ns;
} KERNEL_TYPE;

struct pid {
    unsigned int level;
    struct upid numbers[1];
} KERNEL_TYPE;

struct mm_struct {
    unsigned long start_code;
    unsigned long start_stack;
} KERNEL_TYPE;

struct thread_struct {
    unsigned long fsbase;
    unsigned long gsbase;
} KERNEL_TYPE;

struct task_struct {
    unsigned int __state;
    unsigned int flags;
    int pid;
    int tgid;
    int prio;
    struct mm_struct *mm;
    struct task_struct *real_parent;
    struct task_struct *group_leader;
    struct pid *thread_pid;
    unsigned long nvcsw;
    unsigned long nivcsw;
    char comm[16];
    struct thread_struct thread;
} KERNEL_TYPE;

struct bpf_iter_meta {
    struct seq_file *seq;
} KERNEL_TYPE;

struct bpf_iter__task {
    struct bpf_iter_meta *meta;
    struct task_struct *task;
} KERNEL_TYPE;

struct bpf_perf_event_data;
struct linux_binprm;
