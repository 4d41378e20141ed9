/* Reads an output of a worker or an archiver, no faster than the client that it is for. */
#pragma once

#include "daemon/server/rpc/connection.h"
#include "daemon/server/session/run.h"

struct relay;

enum relay_end {
    RELAY_COMPLETE,  /* a stream ended with its summary, or a query with its result */
    RELAY_CUT_SHORT, /* it did not */
    RELAY_MALFORMED,
};

struct relay_request {
    struct run *run; /* null for an archiver's */
    struct connection *connection;
    enum output_kind kind;
    /* Lines go out as `stream.records` of this session, numbered from *sequence. It is null for a
     * query that has only an answer, which is passed to on_end. */
    const char *session;
    uint64_t *sequence;
    /* The worker has closed the output. ANSWER is a query's result, as valid JSON, if that is
     * complete, and otherwise whatever came instead. The callback may free the relay. */
    void (*on_end)(enum relay_end end, struct evbuffer *answer, void *user);
    void *user;
};

/* Takes over FD, and keeps the run alive. Free it before its connection goes. */
struct relay *relay_new(const struct relay_request *request, int fd);
void relay_free(struct relay *relay);
/* Adds to each run's `memory.relayed` what the daemon holds of its outputs. */
void relays_count_memory(struct server *server);
/* The connection has room again. */
void relays_resume(const struct connection *connection);
