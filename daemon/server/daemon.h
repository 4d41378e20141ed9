/* kperfd: one event loop that never blocks. It checks who asks, holds each session's
 * configuration, and relays the streams. Work for clients is done in turns (loop/turn.h), and what
 * may block is an errand (loop/errand.h). */
#pragma once

#include "daemon/ipc/messages.h"

#include <event2/event.h>

extern struct event_base *daemon_loop;
extern enum backend_kind daemon_backend;
