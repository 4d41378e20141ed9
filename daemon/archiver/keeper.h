/* Cuts a run's stream into segments on the shelf. Within a segment the clock runs evenly. */
#pragma once

#include "daemon/archiver/copier.h"
#include "daemon/archiver/shelf.h"
#include "daemon/archiver/spool.h"

/* An incident, with its times on the shelf's line. */
struct incident {
    uint64_t from, time, to;
    char cause[SAVE_CAUSE_SIZE];
};

/* Set the first three members and the stream, which is -1, and leave the rest zeroed. */
struct keeper {
    struct shelf *shelf;
    void (*on_incident)(void *user, const struct incident *incident);
    void *user;
    int stream;
    struct spool *spool; /* of the shelf's last segment, while that is being written */
    bool is_awaited;     /* the owner sets this to have each step written at once */

    /* Private. The times are the stream's. */
    struct framing lines;
    struct copier copier;
    struct buffer session; /* that record */
    struct instant start;  /* of the stream, by the clocks as they are now */
    uint64_t origin;       /* the same, by clock_now() */
    uint64_t segment_start;
    uint64_t time;      /* how far the stream has got */
    uint64_t last_step; /* when a write was last tried */
    uint64_t n_unwritten;
    uint64_t n_skipped_by_worker;
    enum pause pause; /* before the next segment */
    /* A session's time starts a while before it is armed, so the first step waits for word. */
    bool has_stepped;
};

/* Takes over STREAM, and finishes the one before it. PAUSE says what came between them. */
void keeper_follow(struct keeper *keeper, int stream, enum pause pause);
/* Takes a piece of what the stream has. Returns whether there may be more at once. */
bool keeper_read(struct keeper *keeper);
