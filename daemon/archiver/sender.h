/* Sends an extract to a client, in the form that it has asked for, and waits for it to read. */
#pragma once

#include "daemon/archiver/extract.h"
#include "proto/query/stream/decoder.h"

/* Set the first two members, and leave the rest zeroed. */
struct sender {
    int socket;
    bool resolved;
    /* For the resolved form, one reads ahead for the names that come late. */
    struct decoder *ahead;
    struct decoder *behind;
    struct table renames;
};

/* An extract's write(), whose USER is the sender. */
int sender_write(void *user, struct buffer *lines, enum extract_part part, struct error *error);
/* Sends TEXT, and empties it. */
int sender_send(const struct sender *sender, struct buffer *text, struct error *error);
void sender_done(struct sender *sender);
