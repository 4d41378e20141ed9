/* The kernel structures that the programs read. Only the members in use are declared; libbpf finds
 * their offsets in the running kernel's BTF. It searches that once for each type at every start, so
 * a type is declared once, here; a ___flavour is only for a member that differs between kernels. */
#pragma once

#include "arch_bpf.h"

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
#define PID_LEVELS_MAX 32
#define RESIDENT_COUNTERS 4

enum task_dumpable___access {
    TASK_DUMPABLE_OFF___access,
};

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

struct percpu_counter {
    __s64 count;
} KERNEL_TYPE;

struct state_atomic {
    __s64 counter;
};

struct xol_area {
    unsigned long vaddr;
} KERNEL_TYPE;

struct uprobes_state {
    struct xol_area *xol_area;
} KERNEL_TYPE;

struct mm_struct {
    struct uprobes_state uprobes_state;
    unsigned long start_code;
    unsigned long start_stack;
    unsigned long stack_vm;
    struct percpu_counter rss_stat[RESIDENT_COUNTERS];
    struct state_atomic pgtables_bytes;
} KERNEL_TYPE;

struct sched_entity {
    __u64 sum_exec_runtime;
    __u64 nr_migrations;
} KERNEL_TYPE;

struct sched_info {
    __u64 run_delay;
} KERNEL_TYPE;

struct list_head {
    struct list_head *next;
};

struct restart_block {
    long (*fn)(struct restart_block *);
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
    struct thread_info thread_info;
    int exit_code;
    unsigned long sas_ss_sp;
    unsigned long sas_ss_size;
    struct uprobe_task *utask;
    int on_cpu;
    int static_prio;
    int normal_prio;
    unsigned int policy;
    struct sched_entity se;
    struct sched_info sched_info;
    unsigned long jobctl;
    struct list_head thread_node;
    __u64 utime;
    __u64 stime;
    __u64 start_time;
    __u64 self_exec_id;
    unsigned long min_flt;
    unsigned long maj_flt;
    struct signal_struct *signal;
    struct io_context *io_context;
    __u64 timer_slack_ns;
    struct cred *real_cred;
    struct task_exec_state *exec_state;
    struct css_set *cgroups;
    struct perf_event_context *perf_event_ctxp;
    struct restart_block restart_block;
    struct files_struct *files;
    struct fs_struct *fs;
} KERNEL_TYPE;

struct bpf_iter_meta {
    struct seq_file *seq;
} KERNEL_TYPE;

struct bpf_iter__task {
    struct bpf_iter_meta *meta;
    struct task_struct *task;
} KERNEL_TYPE;

struct irqaction {
    const char *name;
} KERNEL_TYPE;

struct hw_perf_event {
    struct task_struct *target;
    __u64 interrupts;
} KERNEL_TYPE;

struct perf_event_context {
    struct list_head event_list;
} KERNEL_TYPE;

struct perf_event {
    struct list_head event_entry;
    struct hw_perf_event hw;
    struct perf_event *parent;
    int cpu;
    __u64 bpf_cookie;
} KERNEL_TYPE;

/* What the context of a perf event's program really points to. */
struct bpf_perf_event_data_kern {
    struct perf_event *event;
    struct pt_regs *regs;
    struct perf_sample_data *data;
} KERNEL_TYPE;

struct linux_binprm {
    const char *filename;
} KERNEL_TYPE;

struct perf_sample_data {
    __u64 addr;
} KERNEL_TYPE;

struct timerqueue_node {
    __s64 expires;
} KERNEL_TYPE;

struct hrtimer_clock_base {
    __s64 offset; /* of its clock from CLOCK_MONOTONIC */
} KERNEL_TYPE;

struct hrtimer {
    struct timerqueue_node node;
    __s64 _softexpires;
    void *function;
    struct hrtimer_clock_base *base;
    __u8 is_soft;
} KERNEL_TYPE;

struct hrtimer_sleeper {
    struct task_struct *task;
} KERNEL_TYPE;

struct timer_list {
    void *function;
} KERNEL_TYPE;

struct work_struct {
    void *func;
} KERNEL_TYPE;

struct return_instance {
    unsigned long stack;
    unsigned long orig_ret_vaddr;
    struct return_instance *next;
} KERNEL_TYPE;

struct uprobe_task {
    unsigned long vaddr;
    unsigned long xol_vaddr;
    struct return_instance *return_instances;
} KERNEL_TYPE;

struct io_context {
    unsigned short ioprio;
} KERNEL_TYPE;

struct signal_struct {
    struct list_head thread_head;
    unsigned int flags;
    __u64 utime;
    __u64 stime;
    __u64 sum_sched_runtime;
    unsigned long maj_flt;
} KERNEL_TYPE;

struct access_id {
    __u32 val;
};

struct access_bits {
    __u64 bits;
};

struct user_namespace {
    struct user_namespace *parent;
    int level;
    struct access_id owner;
} KERNEL_TYPE;

struct cred {
    struct access_id uid, gid, suid, sgid, euid, egid;
    struct access_bits cap_permitted;
    struct user_namespace *user_ns;
} KERNEL_TYPE;

struct task_exec_state {
    enum task_dumpable___access dumpable;
} KERNEL_TYPE;

struct kernfs_node {
    __u64 id;
} KERNEL_TYPE;

struct cgroup_subsys_state {
    struct cgroup_subsys_state *parent;
} KERNEL_TYPE;

struct cgroup {
    struct cgroup_subsys_state self; /* the first member */
    struct kernfs_node *kn;
} KERNEL_TYPE;

struct css_set {
    struct cgroup *dfl_cgrp;
} KERNEL_TYPE;

struct bpf_perf_event_data;
