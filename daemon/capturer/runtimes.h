/* Acts on the worker's word that a target runs a language: tells the backend, and starts a reader
 * of that process's memory. A false word lets the worker read only what the session's creator may.
 */
#pragma once

#include "daemon/capturer/capturer.h"

struct runtimes {
    struct capturer *capturer;
    size_t n_readers;
};

/* Returns whether MESSAGE, which is untrusted, was for it. */
bool runtimes_on_message(struct runtimes *runtimes, const struct message *message);
/* Before the first sample: waits for the worker to look at the processes that are running. */
void runtimes_settle(struct runtimes *runtimes);
void runtimes_reap_readers(struct runtimes *runtimes);
