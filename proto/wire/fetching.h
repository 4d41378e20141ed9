/* How a client fetches debug files for a session. With `debug.attach` it sends one end of a
 * SOCK_SEQPACKET pair, and the daemon passes that to the session's worker. For each file that it
 * lacks, the worker sends "BUILD_ID NAME". The client answers "BUILD_ID", with a descriptor of the
 * file if it has one. The id is in lower-case hex, and the name is only for people to read. */
#pragma once

#define FETCH_METHOD "debug.attach"
#define FETCH_MESSAGE_MAX 512
