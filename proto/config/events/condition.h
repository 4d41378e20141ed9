/* Parses conditions such as `arg0==3 && dur>5ms || ret<0`. */
#pragma once

#include "proto/base/buffer.h"
#include "proto/base/error.h"
#include "proto/config/events/pattern.h"

#include <stdbool.h>

/* Fills in PATTERN's terms. An error quotes TEXT from the place where it went wrong. */
int condition_parse(const char *text, struct event_pattern *pattern, struct error *error);
/* Whether it reads `ret` or `dur`, which only an end has. */
bool condition_needs_end(const struct event_pattern *pattern);
/* Appends the condition as the kernel side will judge it. */
void condition_append(struct buffer *out, const struct event_pattern *pattern);
