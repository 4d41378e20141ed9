/* A process's memory, as its reader gives it. What comes back is untrusted, and was read a little
 * after the sample that it is for.
 *
 * Small reads are remembered in lines. A line that was read before the sample was taken serves for
 * the moment, and all such are then read again in one request. If that shows a change, whatever was
 * made of them has to be made again. */
#pragma once

#include "daemon/code/notes.h"
#include "daemon/ipc/reader.h"
#include "proto/base/buffer.h"
#include "proto/base/duration.h"

#define REMOTE_LINE_BYTES 256
#define REMOTE_RECENT_LINES 2039
#define REMOTE_BYTES_MAX (24 * MIB)
/* Once the process has gone, a line still serves the samples up to this long after it was read. */
#define REMOTE_STALE_MAX SECOND
/* The longest wait for a reader. Beyond that, waits may take half of the time that passes. */
#define REMOTE_PATIENCE (2 * SECOND)

/* Set the first two members, and leave the rest zeroed. */
struct remote {
    int reader; /* its socket; -1 until that has come, and after it has closed */
    struct notes *notes;
    uint64_t time;       /* of the sample that is being worked on */
    uint64_t n_failures; /* of small reads, so that a caller can check many at once */
    bool was_opened;
    bool is_claimed; /* by an attachment */

    struct table lines;
    struct line *recent[REMOTE_RECENT_LINES]; /* by address; it spares most searches */
    size_t n_lines_checked;                   /* against the session's memory */
    struct line *doubted[READ_RANGES_MAX];
    size_t n_doubted;
    bool was_mistaken;
    bool trusts_old_lines;
    uint64_t waited; /* the part of the patience that was used up at waited_at */
    uint64_t waited_at;
    bool is_overdue; /* the answer to an earlier request is still to come */
};

/* Begins the reads for a sample at TIME. They end with remote_confirm(). */
void remote_begin(struct remote *remote, uint64_t time);
/* Whether they were right. If not, the same reads will now be, with nothing more to confirm. */
bool remote_confirm(struct remote *remote);

/* Ask this before keeping anything, outside the lexicon, that was made of them. */
bool remote_is_right_so_far(struct remote *remote);

/* On failure VALUE is zeroed. */
bool remote_read(struct remote *remote, uint64_t address, void *value, size_t size);
/* An unsigned number of SIZE bytes, or 0. */
uint64_t remote_number(struct remote *remote, uint64_t address, size_t size);

static inline uint64_t remote_word(struct remote *remote, uint64_t address)
{
    return remote_number(remote, address, sizeof(uint64_t));
}

/* For a number that has been read: whether it was seen to change from just before the sample to
 * just after, so that there is no telling which value the sample belongs with. */
bool remote_is_in_flux(struct remote *remote, uint64_t address, size_t size);
/* A change before this time could not be seen, because there was no read to compare with. */
uint64_t remote_watched_since(struct remote *remote, uint64_t address);
/* Has the number at ADDRESS read again, unless it was after TIME. False if it cannot be. */
bool remote_refresh(struct remote *remote, uint64_t address, uint64_t time);

/* For what is large, or is needed once: appends it to OUT, and remembers nothing. */
bool remote_append(struct remote *remote, uint64_t address, size_t size, struct buffer *out);
void remote_done(struct remote *remote);
