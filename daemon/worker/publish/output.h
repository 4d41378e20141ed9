/* One reader's socket to the daemon, with its own queue. A reader that falls behind loses its own
 * records, before they are encoded, so it never loses a definition, and it is told how many. */
#pragma once

#include "daemon/worker/publish/encoder.h"

#include <sys/queue.h>

#define OUTPUT_QUEUE_MAX (12 * MIB)

struct output {
    LIST_ENTRY(output) link;
    int fd;
    struct encoder encoder;
    struct tally tally;
    struct buffer filling; /* the queue has two halves, so that sending never moves bytes */
    struct buffer sending;
    size_t sent;
    uint64_t last_progress;
    uint64_t n_dropped; /* since the last `lost` */
    uint64_t time;      /* of the latest record */
    bool subscribed;    /* it gets each new record */
    bool closing;       /* it is freed once the queue has been sent */
    /* If set, called whenever the queue is nearly empty, to add more or to finish. */
    void (*refill)(struct output *output);
    /* If set, called just before the output is freed. */
    void (*release)(struct output *output);
    void *user;
};

LIST_HEAD(output_list, output);
extern struct output_list outputs;

/* Takes over FD. */
struct output *output_new(int fd, bool resolved);
/* Writes the `session` record. CONFIG is JSON text. */
void output_begin_stream(struct output *output, const char *config);
void output_put(struct output *output, const struct entry *entry);
/* Writes the `summary`, and closes. */
void output_end_stream(struct output *output);

size_t output_queued(const struct output *output);
/* Sends what the socket will take. Frees OUTPUT if it is finished or its reader has gone. */
void output_send(struct output *output);
void output_free(struct output *output);
