/* Turns raw events into `event` records. */
#pragma once

#include <stdint.h>

/* The probe, counter or breakpoint with this id, as the configuration names it; null if none. */
const char *event_probe_name(uint32_t debugid);
