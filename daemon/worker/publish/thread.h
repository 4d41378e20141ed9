/* The publishing thread: takes records from the handoff, names them, and gives them to each output
 * and observer. It also serves the daemon's requests. */
#pragma once

#include "daemon/worker/publish/publisher.h"

/* Set the first three members of PUBLISHER and its outputs' setup, and leave the rest zeroed.
 * Ends the process when the daemon closes CONTROL, its channel. */
_Noreturn void publish_thread_run(struct publisher *publisher, int control);
