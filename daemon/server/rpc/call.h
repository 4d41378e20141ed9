/* JSON-RPC 2.0: one request, from its arrival to its answer, alone or in a batch. */
#pragma once

#include "daemon/server/rpc/connection.h"
#include "proto/wire/protocol.h"

struct call {
    TAILQ_ENTRY(call) link;        /* for whoever keeps it waiting */
    struct connection *connection; /* it may close before the answer, but stays allocated */
    struct exchange *exchange;
    uint64_t serial; /* counts all calls, in the order that they began */
    struct span id;  /* as the client wrote it */
    json_object *request;
    const char *method;
    json_object *params; /* null if there are none */
    bool is_blocking;
    bool is_due; /* for whoever keeps it waiting */
};

/* Parses MESSAGE, now or as the connection's errand, and makes it the connection's exchange unless
 * it is refused as a whole. */
void call_receive(struct connection *connection, struct span message);
/* Hands the next request of the connection's exchange to its handler. */
void call_begin_next(struct connection *connection);
void call_drop_unbegun(struct connection *connection);
/* Sends an error that belongs to no request. */
void call_refuse(struct connection *connection, enum protocol_code code, const struct error *error);

/* While CALL blocks, its connection's later requests wait, so that they see its effect. */
void call_set_blocking(struct call *call, bool is_blocking);

/* Each of these frees CALL. call_answer() takes over RESULT. */
void call_answer(struct call *call, json_object *result);
/* RESULT is valid JSON, on one line. */
void call_answer_text(struct call *call, struct span result);
void call_answer_buffer(struct call *call, struct evbuffer *result);
void call_fail(struct call *call, const struct error *error);
void call_fail_with_code(struct call *call, enum protocol_code code, const struct error *error);
