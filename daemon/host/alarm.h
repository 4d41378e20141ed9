/* Interrupts the calling thread, and no other, when something takes too long. A process has one
 * handler for all its alarms. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

struct alarm {
    timer_t timer;
    bool is_set;
};

/* Calls HANDLER, as that of a signal, each PERIOD of CLOCK. If the kernel has no timer to give,
 * nothing is interrupted. */
void alarm_set(struct alarm *alarm, clockid_t clock, uint64_t period, void (*handler)(int));
void alarm_done(struct alarm *alarm);
