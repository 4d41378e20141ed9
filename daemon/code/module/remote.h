/* A process's memory, as its reader gives it. What comes back is untrusted, and was read a little
 * after the sample that it is for.
 *
 * Small reads are remembered in lines. A line serves only the samples that came before it was read,
 * so it is read again for each stretch of the ring, along with all others in recent use. */
#pragma once

#include "daemon/code/notes.h"
#include "daemon/ipc/reader.h"
#include "proto/base/buffer.h"
#include "proto/base/duration.h"

#define REMOTE_LINE_BYTES 256
#define REMOTE_LINES_MAX 16384
/* Once the process has gone, a line still serves the samples up to this long after it was read. */
#define REMOTE_STALE_MAX SECOND
/* The longest wait for a reader. Beyond that, waits may take half of the time that passes. */
#define REMOTE_PATIENCE (2 * SECOND)

/* Set the first two members, and leave the rest zeroed. */
struct remote {
    int reader; /* its socket; -1 until that has come, and after it has closed */
    struct notes *notes;
    uint64_t time; /* of the sample that is being worked on */
    struct table lines;
    uint64_t refreshed_at;
    uint32_t n_refreshes;
    uint64_t waited; /* the part of the patience that was used up at waited_at */
    uint64_t waited_at;
    bool is_claimed; /* by an attachment */
    bool is_overdue; /* the answer to an earlier request is still to come */
};

/* On failure VALUE is zeroed. */
bool remote_read(struct remote *remote, uint64_t address, void *value, size_t size);
/* An unsigned number of SIZE bytes, or 0. */
uint64_t remote_number(struct remote *remote, uint64_t address, size_t size);

static inline uint64_t remote_word(struct remote *remote, uint64_t address)
{
    return remote_number(remote, address, sizeof(uint64_t));
}

/* For what is large, or is needed once: appends it to OUT, and remembers nothing. */
bool remote_append(struct remote *remote, uint64_t address, size_t size, struct buffer *out);
void remote_done(struct remote *remote);
