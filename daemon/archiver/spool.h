/* Writes a recording that is complete after every step, so that a crash leaves nothing to repair.
 * The file is its data and then an ending, which the next step replaces: the end of the open zstd
 * frame, and the `summary` in a frame of its own. Data are never rewritten, and a step compresses
 * as well as if there had been no pause before it. */
#pragma once

#include "proto/base/buffer.h"
#include "proto/base/error.h"

/* An ending is no longer than this. */
#define SPOOL_ENDING_MAX KIB

struct spool;

/* The file must be new. The HEADER line gets a frame of its own. */
int spool_create(int folder, const char *name, struct buffer *header, struct spool **spool,
                 struct error *error);
/* Adds LINES, and empties them. After a failure the file is as it was, and takes no more. */
int spool_write(struct spool *spool, struct buffer *lines, const struct buffer *summary,
                struct error *error);
uint64_t spool_size(const struct spool *spool);
/* A descriptor of a copy in memory, for another thread to read; or a negative errno. */
int spool_snapshot(const struct spool *spool);
void spool_free(struct spool *spool);
