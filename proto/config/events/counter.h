/* The names of perf's counting events, as perf itself spells them. */
#pragma once

#include "proto/base/error.h"

#include <stdint.h>

struct counter_name {
    char name[32];
    uint32_t type; /* these two are perf_event_attr's */
    uint64_t config;
};

/* Every software, hardware and cache event. */
const struct counter_name *counter_names(size_t *count);

/* NAME is one of those, or "r" and a raw code in hex. */
int counter_parse(const char *name, uint32_t *type, uint64_t *config, struct error *error);
