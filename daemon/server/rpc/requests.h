/* Parses one message into its requests. It keeps no state, so any thread may do it. */
#pragma once

#include "proto/base/json/span.h"
#include "proto/base/json/tree.h"

struct requests {
    json_object *trees; /* an array of at least one */
    struct buffer ids;  /* for each, the text of its id, or none, and a terminator */
    size_t cost;        /* at most this much memory */
    bool is_batch;
};

/* Returns 0, or the enum protocol_code with which the whole message is refused. */
int requests_parse(struct requests *requests, struct span message, struct error *error);
void requests_done(struct requests *requests);
