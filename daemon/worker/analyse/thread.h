/* The analysis thread: takes raw records in order of time and passes each through the stages. */
#pragma once

#include "daemon/worker/analyse/analysis.h"

/* Takes over CONFIG. CAPTURER is the channel to that, and START the session's time 0. */
struct analysis_thread *analysis_thread_new(int capturer, struct config *config, uint64_t start,
                                            const struct runtime *const *runtimes,
                                            struct handoff *handoff);
/* Its function, which returns when the capturer has finished. */
void *analysis_thread_run(void *thread);
