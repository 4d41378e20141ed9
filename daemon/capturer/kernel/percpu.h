/* A perf event on every CPU that runs a BPF program each time it fires. */
#pragma once

#include "daemon/capturer/capturer.h"
#include "daemon/capturer/perf/open.h"

#include <stdint.h>

struct percpu_event;

/* PROGRAM is loaded, and can read COOKIE. ATTR's sample_type is replaced. */
int percpu_event_new(struct capturer *capturer, const struct perf_event_attr *attr,
                     const char *program, uint64_t cookie, struct percpu_event **event,
                     struct error *error);
void percpu_event_free(struct percpu_event *event);
