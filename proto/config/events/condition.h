/* Parses conditions such as `arg0==3 && dur>5ms || ret<0`. */
#pragma once

#include "proto/base/buffer.h"
#include "proto/base/error.h"
#include "proto/config/events/pattern.h"

#include <stdbool.h>

extern const char *const condition_field_names[FIELD_COUNT];

/* Fills in PATTERN's terms. An error quotes TEXT from the place where it went wrong. */
int condition_parse(const char *text, struct event_pattern *pattern, struct error *error);
/* Whether it reads `ret` or `dur`, which only an end has. */
bool condition_needs_end(const struct event_pattern *pattern);
/* As the kernel side judges it. KNOWN has a bit for each of the FIELDS that the event has. */
bool condition_is_met(const struct event_pattern *pattern, const uint64_t fields[FIELD_COUNT],
                      unsigned known);
/* Appends the condition as the kernel side will judge it. */
void condition_append(struct buffer *out, const struct event_pattern *pattern);
