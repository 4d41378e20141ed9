/* The daemon's log: structured entries when standard error is the journal, else lines of text. */
#pragma once

#include "proto/base/memory.h"

#include <stdbool.h>
#include <sys/types.h>
#include <syslog.h>

/* A private daemon shares its user's terminal, so with QUIET it shows only warnings and errors. */
void log_init(bool quiet);
/* From now on ERRANDS write the entries, so that the loop never blocks. Null ends that. */
struct errands;
void log_use_errands(struct errands *errands);
void log_message(int priority, const char *format, ...) PRINTF_LIKE(2);
/* The journal gets UID and SESSION, which may be null, as KPERF_UID and KPERF_SESSION. */
void log_about(int priority, uid_t uid, const char *session, const char *format, ...)
    PRINTF_LIKE(4);
