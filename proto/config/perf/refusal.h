/* Why the kernel refused a perf_event_open(), and what to do about it. */
#pragma once

#include "proto/base/error.h"

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define PARANOID_UNKNOWN 100

/* What the cause depends on, besides the call itself. */
struct perf_machine {
    int paranoid;             /* kernel.perf_event_paranoid */
    uint64_t max_sample_rate; /* these two are 0 if unknown */
    uint64_t max_stack;
    bool has_counters; /* the CPU's performance counters are exposed */
    bool privileged;   /* this process has CAP_PERFMON or CAP_SYS_ADMIN */
    bool filtered;     /* it runs under a seccomp filter */
};

struct perf_refusal {
    const struct perf_event_attr *attr; /* as it was passed */
    pid_t pid;
    int cpu;
    int number;           /* the errno */
    uint32_t wanted_size; /* the size field after the call */
};

void perf_machine_read(struct perf_machine *machine);

/* Sets ERROR to the attribute's short form, the errno, the likely cause and the fix, and returns
 * its code. */
int perf_refusal_explain(const struct perf_refusal *refusal, const struct perf_machine *machine,
                         struct error *error);
