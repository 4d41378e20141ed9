/* Constants of the JSON-RPC protocol that both sides need. */
#pragma once

#include "proto/base/memory.h"

#define PROTOCOL_VERSION 1
#define PROTOCOL_DEFAULT_SOCKET "/run/kperf/kperfd.sock"

#define PROTOCOL_REQUEST_MAX (1 * MIB)
#define PROTOCOL_BATCH_MAX 64
/* json-c spends up to a kilobyte on a value, so a request's size alone does not bound its cost. */
#define PROTOCOL_VALUES_MAX 8192
/* A call tree nests two levels for each call. */
#define PROTOCOL_ANSWER_DEPTH_MAX 2048
/* A message from the daemon: a batch of records, which ends on a whole record. */
#define PROTOCOL_REPLY_MAX (64 * MIB)

enum protocol_code {
    PROTOCOL_PARSE_ERROR = -32700,
    PROTOCOL_INVALID_REQUEST = -32600,
    PROTOCOL_METHOD_NOT_FOUND = -32601,
    PROTOCOL_INVALID_PARAMS = -32602,
    PROTOCOL_INTERNAL_ERROR = -32603,
    PROTOCOL_REFUSED = -32000,
};
