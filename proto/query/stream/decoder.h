/* Reads a record stream, line by line, and keeps its definitions. Every view reads records through
 * this and nothing else, whether they come from a file or a running session. */
#pragma once

#include "proto/base/error.h"
#include "proto/base/table.h"
#include "proto/query/stream/allowance.h"
#include "proto/query/stream/namesakes.h"
#include "proto/query/stream/sieve.h"
#include "proto/wire/record.h"

enum decoder_memory {
    /* Definitions last as long as the decoder, so a view may keep pointers to them. */
    DECODER_KEEP,
    /* They last until a `forget` record, so memory stays flat on an endless stream. */
    DECODER_FORGET,
};

struct decoder *decoder_new(enum decoder_memory memory);
void decoder_free(struct decoder *decoder);

static inline void decoder_release(struct decoder **decoder)
{
    decoder_free(*decoder);
}
#define AUTO_DECODER CLEANUP(decoder_release)

/* For a stream that cannot be trusted: long names are shortened, and definitions are paid for from
 * ALLOWANCE, which the caller checks after each line. */
void decoder_limit(struct decoder *decoder, struct allowance *allowance);
/* Null if it has no limits. */
struct allowance *decoder_allowance(const struct decoder *decoder);

/* Keeps each `rename` in RENAMES, and applies those that are there to frames as they are defined.
 * So a second decoder, given the same table and stream, has the final names from the start. */
void decoder_share_renames(struct decoder *decoder, struct table *renames);

/* Has every stack sifted. Call it before the first record. */
void decoder_show_frames(struct decoder *decoder, struct frame_choice choice);

const struct frame_list *decoder_frames(const struct decoder *decoder);
/* Whether any frame so far is a language's. */
bool decoder_has_language(const struct decoder *decoder);
/* See struct namesakes. Call it before the first frame. */
void decoder_span_modules(struct decoder *decoder);
/* Has frames labelled by NAMESAKES, which must outlast them, in place of the decoder's own. */
void decoder_share_namesakes(struct decoder *decoder, struct namesakes *namesakes, int side);

/* Takes one line. Returns 1 and RECORD, which points into LINE, or 0 if it was a definition. */
int decoder_feed(struct decoder *decoder, struct span line, struct stream_record *record,
                 struct error *error);

/* What the value of a "who", or of a "ustack" or "kstack", refers to; null if nothing. */
const struct stream_thread *decoder_thread(const struct decoder *decoder, struct span id);
const struct stream_stack *decoder_stack(const struct decoder *decoder, struct span id);

/* The type of a line, at the cost of reading its first member only. */
enum record_type record_type_of(struct span line);
