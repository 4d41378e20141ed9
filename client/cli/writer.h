/* Writes a recording: the stream's lines, compressed with zstd. Each flush is one zstd frame with a
 * checksum, so a killed recorder leaves a file that any zstd reader opens, and damage costs only
 * the frame that it hits and those after it. */
#pragma once

#include "client/cli/destination.h"
#include "proto/base/duration.h"
#include "proto/base/json/span.h"

#define WRITER_FLUSH_INTERVAL SECOND

struct writer {
    struct destination destination;
    struct ZSTD_CCtx_s *compressor;
    struct buffer lines;
    struct buffer frame;
    struct error failure; /* the first; nothing is written after it */
    uint64_t last_flush;
    uint64_t text_size; /* of the lines written so far */
    uint64_t size;      /* the same, compressed */
};

/* WRITER starts zeroed. Nothing is overwritten before writer_commit(). */
int writer_open(struct writer *writer, const char *path, struct error *error);
int writer_commit(struct writer *writer, struct error *error);
int writer_add(struct writer *writer, struct span line, struct error *error);
/* Flushes if it is time to. */
int writer_tick(struct writer *writer, struct error *error);
/* Flushes, and succeeds only if the file holds every line and is still in its place. */
int writer_finish(struct writer *writer, struct error *error);
void writer_done(struct writer *writer);
#define AUTO_WRITER CLEANUP(writer_done)
