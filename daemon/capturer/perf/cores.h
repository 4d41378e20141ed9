/* A hybrid CPU has a PMU for each kind of core, and a hardware event counts on only one of them. */
#pragma once

#include <linux/perf_event.h>
#include <stddef.h>

#define CORE_KINDS_MAX 4
#define PMU_FOLDER "/sys/bus/event_source/devices"

/* Fills EACH with the events that together count ATTR on CPU, or on every CPU if that is negative,
 * and returns how many they are. PMUS is PMU_FOLDER, except in a test. */
size_t cores_spread(const char *pmus, const struct perf_event_attr *attr, int cpu,
                    struct perf_event_attr each[CORE_KINDS_MAX]);
