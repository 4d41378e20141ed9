/* Fetches the debug files that a session's worker lacks from the servers in DEBUGINFOD_URLS. It is
 * a process of its own, so a download never holds up the stream, and libdebuginfod, which brings in
 * all of libcurl, is loaded only there and only once a file is wanted. */
#pragma once

#include "client/live/daemon.h"

/* Sets *FETCHER to its pid, or leaves it alone if the variable is not set. */
int fetcher_start(struct kperf_client *client, const char *session, bool quiet, pid_t *fetcher,
                  struct error *error);
/* The session is stopping, and may wait for a download. From now on Ctrl-C ends that wait. */
void fetcher_allow_interrupt(pid_t fetcher);
void fetcher_end(pid_t *fetcher);
