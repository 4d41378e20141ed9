/* JSON-RPC 2.0: one request, from its arrival to its answer, alone or in a batch. */
#pragma once

#include "daemon/rpc/connection.h"
#include "proto/rpc/protocol.h"

struct call {
    TAILQ_ENTRY(call) link;        /* for whoever keeps it waiting */
    struct connection *connection; /* it may close before the answer, but stays allocated */
    struct exchange *exchange;
    json_object *request;
    const char *method;
    json_object *params; /* null if there are none */
};

/* Parses MESSAGE, and hands each request in it to the connection's handler. */
void call_receive(struct connection *connection, struct span message);
/* Sends an error that belongs to no request. */
void call_refuse(struct connection *connection, enum protocol_code code, const struct error *error);

/* Each of these frees CALL. call_answer() takes over RESULT. */
void call_answer(struct call *call, json_object *result);
void call_fail(struct call *call, const struct error *error);
void call_fail_with_code(struct call *call, enum protocol_code code, const struct error *error);
