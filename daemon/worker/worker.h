/* The worker: the sandboxed process that turns one session's raw records into its stream.
 *
 *   analysis thread:    order -> track processes -> join pends -> unwind
 *                                      | handoff
 *   publishing thread:  name -> encode -> each subscriber
 *
 * There are two threads so that the ring keeps draining while debug information loads. They share
 * only the handoff and the modules. One process serves one run and then exits, so each stage keeps
 * its state in file-level variables, which belong to the thread that runs that stage. */
#pragma once

#include "daemon/ipc/channel.h"
#include "proto/config/config.h"

/* Set before either thread starts. */
extern struct setup worker_setup;
