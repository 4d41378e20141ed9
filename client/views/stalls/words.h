/* How a stall's parts are written, both as it happens and in the summary. All is printable. */
#pragma once

#include "proto/query/waits/summary.h"

/* Null for a wait that is not idle. */
extern const char *const words_idle_reasons[IDLE_COUNT];

/* "app/janitor [4312/4313]" */
void words_append_waiter(struct buffer *out, const struct stream_thread *thread,
                         const char *process);
/* Whichever is given: "janitor [4312/4313]", "interrupt (timer)" or "another user". */
void words_append_party(struct buffer *out, const struct stream_thread *thread,
                        const char *interrupt, const char *stranger);
/* "woken by", or what else that is to the stalls of GROUP. */
const char *words_party_role(const struct wait_group *group);
/* "poll on tcp:10.0.0.7:5432" */
void words_append_call(struct buffer *out, const struct stall *stall);
/* The same for the stalls of GROUP, or "runnable". */
void words_append_wait(struct buffer *out, const struct wait_group *group);
/* "woken by janitor [4312/4313] in compact_cache" */
void words_append_waker(struct buffer *out, const struct wait_group *group,
                        const struct wait_waker *waker);
/* FUNCTION is where a waker was itself waiting, or null. */
void words_append_cause(struct buffer *out, const char *function);

/* How many of its program's functions it takes to say why STACK waits: two, and more while they
 * only say that it waits. */
size_t words_count_places(const struct stream_stack *stack);
/* BEFORE, and up to COUNT of them: "cache_lookup < handle_request". STACK may be null. */
void words_append_places(struct buffer *out, const char *before, const struct stream_stack *stack,
                         size_t count);
/* "cache_lookup  shop.c:57" */
void words_append_frame(struct buffer *out, const struct stream_frame *frame);
