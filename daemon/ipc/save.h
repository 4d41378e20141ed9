/* The two ends of session.save, which a worker and an archiver answer alike: the window that it
 * asks for, and the answer that follows the records. An answer has no newline, which is how the
 * daemon tells it from a record. */
#pragma once

#include "proto/base/json/span.h"
#include "proto/base/moment.h"

#define SAVE_CAUSE_SIZE 128

/* PARAMS may have "from" and "to" as text, which the daemon has checked. */
int save_request_resolve(struct span params, const struct chronology *chronology,
                         struct window *window, struct error *error);
int save_refuse_busy(int limit, struct error *error);

/* CAUSE is empty unless a trigger, at TIME, chose the window. */
void save_put_result(struct buffer *out, bool saved, const char *cause, uint64_t time,
                     uint64_t n_skipped);
/* For any query. */
void query_put_failure(struct buffer *out, const struct error *error);
