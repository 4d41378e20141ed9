/* Turns a recording's bytes into its text. A zstd frame's checksum comes at its end, so none of a
 * frame's text is passed on before all of it has been checked. */
#pragma once

#include "proto/base/buffer.h"
#include "proto/query/stream/allowance.h"

enum unpacker_state {
    UNPACKER_SOUND,
    UNPACKER_CUT,     /* the file ends inside a frame, so the latest text had no check */
    UNPACKER_DAMAGED, /* a frame failed its check, and there is no more text */
};

/* Set the first two members, and leave the rest zeroed. */
struct unpacker {
    int fd; /* it owns this */
    struct allowance *allowance;

    bool may_grow; /* the caller may set this: the end of the file then gives -EAGAIN */
    enum unpacker_state state;
    const char *damage; /* zstd's words for it */
    double density;     /* bytes of the file for each byte of the latest text */

    /* Private. */
    struct ZSTD_DCtx_s *decompressor; /* null for plain text */
    struct buffer input;
    size_t position;
    size_t frame_end; /* of the checked frame that is being passed on, or 0 */
    bool has_started;
};

/* Appends to TEXT, perhaps nothing, and returns 1; or 0 at the end. */
int unpacker_read(struct unpacker *unpacker, struct buffer *text, struct error *error);
void unpacker_done(struct unpacker *unpacker);
