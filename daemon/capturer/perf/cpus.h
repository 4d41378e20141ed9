/* Things that exist once for each online CPU. */
#pragma once

#include "daemon/capturer/capturer.h"
#include "proto/base/error.h"

/* Opens what USER needs on CPU. It is called again, and replaces that, when a CPU comes back. */
typedef int cpu_opener(int cpu, void *user, struct error *error);

struct cpus {
    struct capturer *capturer;
    struct per_cpu *openers;
    size_t n_openers, openers_capacity;
    bool is_watching;
};

/* One more than the highest number that a CPU can have. */
int cpus_possible(void);
/* Calls OPEN for each online CPU, now and later. Openers run in the order of these calls. */
int cpus_add(struct cpus *cpus, cpu_opener *open, void *user, struct error *error);
void cpus_remove(struct cpus *cpus, cpu_opener *open, void *user);
