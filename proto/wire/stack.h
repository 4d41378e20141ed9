/* The frames that one `stack` record adds to those that it shares. Segments form a tree, in which
 * the frame at any depth is found in logarithmic time, however far it is from the leaf. */
#pragma once

#include "proto/query/stream/decoder.h"

struct segment {
    const struct segment *outer; /* holds the frame at `depth`; null if that is 0 */
    const struct segment *skip;  /* that one, or one further out */
    uint32_t level;              /* how many segments are outside it */
    uint32_t depth;              /* how many frames are */
    uint32_t n_links;
    struct stream_link links[]; /* innermost first */
};

/* Joins the links, whose frames are set, to each other and to the outermost DEPTH frames of BASE.
 */
void segment_attach(struct segment *segment, const struct segment *base, uint32_t depth);
/* The link that has DEPTH - 1 callers; null for 0. */
const struct stream_link *segment_link(const struct segment *segment, uint32_t depth);
