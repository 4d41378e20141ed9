/* A recording that is read a little at a time, and followed while it is being written. */
#pragma once

#include "proto/query/input.h"

#include <sys/stat.h>

#define FEED_HEAD_BYTES 256
/* Further notes are counted. */
#define FEED_NOTES_MAX 64

enum feed_state {
    FEED_BEHIND,
    FEED_CAUGHT_UP, /* and more may come */
    FEED_ENDED,
};

struct feed {
    char *path;
    char *name;       /* for messages; the caller may replace it */
    bool is_live;     /* the caller may set these two: it is of a session that the server runs */
    bool is_finished; /* and its writer is done */
    enum feed_state state;
    off_t size; /* before the latest reading */
    struct input input;
    struct buffer notes; /* each with a terminator; the caller clears it */
    size_t n_notes;

    /* Private. */
    int fd;
    char head[FEED_HEAD_BYTES];
    ssize_t head_size;
    struct allowance allowance; /* as reading has left it */
};

int feed_open(const char *path, struct feed **feed, struct error *error);
void feed_free(struct feed *feed);
/* As a feed opens its own. */
int feed_open_input(const char *path, struct input *input, struct error *error);

/* Reads until DEADLINE at most. */
int feed_advance(struct feed *feed, uint64_t deadline, struct error *error);
/* It is behind if a writer has added to it and gone. FEED may be null. */
void feed_notice_end(struct feed *feed);
/* Whether its path still leads to what has been read, perhaps with more after that. */
bool feed_goes_on(const struct feed *feed);
/* Call it after each question. It fails if that cost too much, and refunds it for the next. */
int feed_settle(struct feed *feed, struct error *error);

static inline const struct quality *feed_quality(const struct feed *feed)
{
    return reader_quality(feed->input.reader);
}

static inline bool feed_has_begun(const struct feed *feed)
{
    return feed->input.session.length > 0;
}
