/* kperf's packed filter: 16 bytes of 4-bit match types, then a little-endian u32 for each entry. */
#pragma once

#include "proto/config/events/spec.h"
#include "proto/wire/model.h"

#define MATCH_TYPE_COUNT 6

extern const __u32 match_type_masks[MATCH_TYPE_COUNT];

/* Returns the number of entries that HEX holds. They own no memory. */
int filter_parse(const char *hex, struct event_spec entries[TRIGGERS_MAX], struct error *error);
