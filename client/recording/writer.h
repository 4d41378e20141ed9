/* Writes a recording: the stream's lines, compressed with zstd. Each flush ends a zstd frame, so
 * a recorder that is killed leaves a file that any zstd reader opens. */
#pragma once

#include "client/recording/destination.h"
#include "proto/json/span.h"
#include "proto/util/duration.h"

#define WRITER_FLUSH_INTERVAL SECOND

struct writer {
    struct destination destination;
    struct ZSTD_CCtx_s *compressor;
    struct buffer lines;
    bool frame_is_open;
    uint64_t last_flush;
    uint64_t size; /* bytes written so far */
};

/* WRITER starts zeroed. Nothing is overwritten before writer_commit(). */
int writer_open(struct writer *writer, const char *path, struct error *error);
int writer_commit(struct writer *writer, struct error *error);
int writer_add(struct writer *writer, struct span line, struct error *error);
/* Flushes if it is time to. */
int writer_tick(struct writer *writer, struct error *error);
int writer_flush(struct writer *writer, struct error *error);
void writer_done(struct writer *writer);
#define AUTO_WRITER CLEANUP(writer_done)
