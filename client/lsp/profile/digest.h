/* A recording's figures by source file, worked out once so that a request only looks them up. */
#pragma once

#include "client/lsp/source/homes.h"
#include "proto/query/input.h"
#include "proto/query/waits/summary.h"

struct hot_line {
    const struct stream_frame *frame; /* any at this line */
    uint64_t self;
    uint64_t total;
    struct wait_totals waits; /* the stalls that are shown here, but for the idle ones */
    struct wait_totals idle;
};

/* Its key is its home. */
struct hot_file {
    const struct stream_frame *frame; /* any in it */
    struct table lines;               /* of struct hot_line, by number */
};

struct hot_function {
    const struct stream_frame *frame;
    uint64_t self;
    uint64_t total;
    const struct hot_file *file; /* null if it has no source here */
    uint32_t first_line;         /* of those that are on a stack */
    uint32_t last_line;
    uint32_t heading; /* its own first line, if the recording has that; else 0 */
};

/* It starts zeroed, and points into its input. */
struct digest {
    const struct measure *measure; /* null if there are no samples */
    uint64_t recorded_at;
    struct homes homes;
    struct table files;     /* of struct hot_file */
    struct table functions; /* of struct hot_function, the heaviest first */
};

/* It is wrong if this spends the input's allowance. */
void digest_compute(struct digest *digest, const struct input *input, struct workspace *workspace);
void digest_done(struct digest *digest);

/* Each of these gives null if there is none. */
const struct hot_file *digest_file(const struct digest *digest, const char *home);
const struct hot_file *digest_file_of(const struct digest *digest,
                                      const struct stream_frame *frame);
struct hot_function *digest_function(const struct digest *digest, const char *label,
                                     const char *module);
struct hot_function *digest_function_of(const struct digest *digest,
                                        const struct stream_frame *frame);
