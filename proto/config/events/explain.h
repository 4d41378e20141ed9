/* What `kperfctl events` and the methods event.list and event.explain say, as JSON text. */
#pragma once

#include "proto/base/buffer.h"
#include "proto/config/events/spec.h"

/* How to write the events that have no fixed name. */
struct event_form {
    const char *syntax;
    const char *summary;
};

extern const struct event_form event_forms[];
extern const size_t n_event_forms;

/* Each appends one object. */
void explain_list(struct buffer *out);
int explain_event(struct buffer *out, const struct event_spec *spec, struct error *error);
int explain_attr(struct buffer *out, const char *hex, struct error *error);
