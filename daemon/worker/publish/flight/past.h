/* The recent past of a stream. Entries are stored in chunks that never move, so a slice of them
 * shares their memory, and stays as it was while the past moves on. */
#pragma once

#include "daemon/worker/name/entry.h"

#include <sys/queue.h>

#define PAST_CHUNK_BYTES (16 * KIB)
/* An entry keeps its dictionary alive, so their number is bounded as well as the entries' bytes. */
#define PAST_DICTIONARIES_MAX 2

/* Set bytes_max, and leave the rest zeroed. */
struct past {
    size_t bytes_max;
    TAILQ_HEAD(chunk_list, chunk) chunks;
    size_t bytes;
    size_t n_dictionaries;
    uint64_t crowded_until; /* entries before this time may have gone for lack of room */
};

/* Entries come in order of time. */
void past_add(struct past *past, const struct entry *entry);
/* Entries before TIME are no longer needed. */
void past_forget_before(struct past *past, uint64_t time);

struct slice {
    uint64_t from;
    uint64_t to;
    bool is_cut; /* it starts later than was asked, for lack of room */
    struct chunk **chunks;
    size_t n_chunks;
    size_t last_length; /* the last chunk may grow afterwards */
    size_t index;
    size_t offset;
};

/* Takes the entries that there are now, from time FROM up to and including TO. */
void slice_init(struct slice *slice, const struct past *past, uint64_t from, uint64_t to);
/* ENTRY lasts until the next call. */
bool slice_next(struct slice *slice, struct entry *entry);
void slice_done(struct slice *slice);
