/* One reader's socket to the daemon, with its own queue. A reader that falls behind loses its own
 * records, before they are encoded, so it never loses a definition, and it is told how many. */
#pragma once

#include "daemon/worker/publish/encoder.h"
#include "proto/base/chronology.h"

#include <sys/queue.h>

#define OUTPUT_QUEUE_MAX (12 * MIB)
/* For all queues together. Beyond it, only a queue that is below an equal share of it may grow. */
#define OUTPUTS_QUEUE_MAX (64 * MIB)
/* The rest of a line is for what encoder_measure() leaves out. */
#define OUTPUT_RECORD_MAX (WORKER_LINE_MAX - MIB)

enum drop_reason {
    DROP_SLOW_READER,
    DROP_TOO_LARGE,
    DROP_REASON_COUNT,
};

struct output {
    LIST_ENTRY(output) link;
    struct outputs *all;
    int fd;
    struct encoder encoder;
    struct tally tally;
    struct buffer filling; /* the queue has two halves, so that sending never moves bytes */
    struct buffer sending;
    size_t sent;
    uint64_t last_progress;
    uint64_t n_dropped[DROP_REASON_COUNT]; /* since the last `lost` */
    uint32_t *renamed; /* the frames whose late names wait for room in the queue */
    size_t n_renamed, renamed_capacity;
    uint64_t end;         /* the time of its summary */
    bool owes_summary;    /* it follows those */
    uint64_t time;        /* of the latest record */
    bool knows_too_large; /* it has had the note that explains that reason */
    bool subscribed;      /* it gets each new record */
    bool is_for_history;  /* its reader is the archiver */
    bool wants_progress;
    uint64_t progress_due; /* by the stream's time */
    bool closing;          /* it is freed once the queue has been sent */
    /* If set, called whenever the queue is nearly empty, to add more or to finish. */
    void (*refill)(struct output *output);
    /* If set, called just before the output is freed. */
    void (*release)(struct output *output);
    void *user;
};

/* Set the first member, and leave the rest zeroed. */
struct outputs {
    struct setup setup;
    struct chronology chronology; /* it ends where the stream has got to */
    LIST_HEAD(, output) list;
    size_t count;
};

/* Takes over FD. */
struct output *output_new(struct outputs *outputs, int fd, bool resolved);
/* Writes the `session` record of a stream that begins at TIME. CONFIG is JSON text. */
void output_begin_stream(struct output *output, const char *config, uint64_t time);
/* Tells how far the stream is whole, if that is due. */
void output_put_progress(struct output *output);
void output_put(struct output *output, const struct entry *entry);
/* Tells a subscriber of a name that came late, as soon as its queue has room. */
void output_put_rename(struct output *output, const struct dictionary *dictionary, uint32_t frame);
/* A note for this reader alone. */
void output_put_note(struct output *output, uint64_t time, const char *message);
/* Answers a query with ERROR, and closes. */
void output_fail(struct output *output, const struct error *error);
/* Writes the `summary` of a stream that ends at TIME, after the last late name, and closes. */
void output_end_stream(struct output *output, uint64_t time);

/* Brings the chronology up to ENTRY, which may tell of a change of the clock. */
void outputs_follow_time(struct outputs *outputs, const struct entry *entry);

size_t output_queued(const struct output *output);
/* Whether the queues that are not subscribers' are, by themselves, below the limit for all. */
bool outputs_have_answer_room(struct outputs *outputs);
/* Sends what the socket will take. Frees OUTPUT if it is finished or its reader has gone. */
void output_send(struct output *output);
void output_free(struct output *output);
