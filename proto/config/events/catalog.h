/* The names of events. One table feeds parsing, `kperfctl events` and the records. */
#pragma once

#include "proto/base/buffer.h"
#include "proto/wire/event_ids.h"

#include <stdbool.h>

struct catalog_entry {
    const char *name;
    uint32_t mask;
    uint32_t value;
    const char *summary;
    bool from_programs; /* they emit it, and the kernel does not */
    bool has_ends;      /* it comes as a start and an end */
};

extern const char *const event_function_names[EVENT_FUNCTION_COUNT];
extern const char *const switch_reason_names[SWITCH_REASON_COUNT];

const char *soft_irq_name(unsigned number);

const struct catalog_entry *catalog_find(const char *name);
/* Appends "syscall:write", "sched:switch" and the like, or the event id in hex. */
void catalog_append_name(struct buffer *out, uint32_t debugid);

/* Calls VISIT with every name that an event can be given by, but for probes and numbers. */
typedef void catalog_visitor(const char *name, const char *summary, void *user);
void catalog_visit(catalog_visitor *visit, void *user);
