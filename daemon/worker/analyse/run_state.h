/* kperf's terms for a thread's standing with the scheduler, from the kernel's raw values. */
#pragma once

#include "daemon/ipc/sampling.h"

#include <stdbool.h>
#include <stdint.h>

enum run_mode {
    RUN_MODE_RUNNING = 0x1,
    RUN_MODE_RUNNABLE = 0x2,
    RUN_MODE_WAIT = 0x4,
    RUN_MODE_UNINTERRUPTIBLE = 0x8,
    RUN_MODE_SUSPENDED = 0x10,
    RUN_MODE_TERMINATING = 0x20,
    RUN_MODE_IDLE = 0x40,
};
#define RUN_MODE_BITS 7
extern const char *const run_mode_names[RUN_MODE_BITS];

enum qos {
    QOS_MAINTENANCE = 1,
    QOS_BACKGROUND,
    QOS_UTILITY,
    QOS_DEFAULT,
    QOS_USER_INITIATED,
    QOS_USER_INTERACTIVE,
};

uint32_t run_state_mode(const struct raw_state *state);
bool run_state_is_frozen(const struct raw_state *state);
bool run_state_is_idle_worker(const struct raw_state *state);
int run_state_nice(const struct raw_state *state);
enum qos run_state_requested_qos(const struct raw_state *state);
enum qos run_state_effective_qos(const struct raw_state *state);
unsigned run_state_io_tier(const struct raw_state *state);

/* Scales the user and system time of TICKS to add up to its total. Neither comes out lower than in
 * EARLIER, an earlier result for the same thread or zeros. */
struct cpu_time cpu_time_scale(const struct cpu_time *ticks, const struct cpu_time *earlier);
