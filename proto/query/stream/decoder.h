/* Reads a record stream, line by line, and keeps its definitions. Every view reads records through
 * this and nothing else, whether they come from a file or a running session. */
#pragma once

#include "proto/base/error.h"
#include "proto/base/json/span.h"
#include "proto/base/table.h"
#include "proto/query/stream/allowance.h"
#include "proto/wire/format.h"
#include "proto/wire/model.h"

struct stream_module {
    const char *name;
    const char *path; /* these two may be null */
    const char *build_id;
};

struct stream_frame {
    const char *function; /* a later `rename` changes it, file and line in place */
    const struct stream_module *module;
    const char *file; /* null if unknown */
    uint64_t address;
    uint32_t line;
    bool has_address;
    bool inlined;
};

/* Stacks share their outer frames, so a stack is a path in a tree. */
struct stream_link {
    const struct stream_frame *frame;
    const struct stream_link *caller;
};

struct stream_stack {
    const struct stream_link *leaf; /* null if there are no frames */
    uint32_t n_frames;              /* with those of an async chain, which come last */
    uint32_t async_index;
    uint32_t n_async;
    uint32_t flags;
    enum stack_end end;
};

struct stream_thread {
    uint32_t pid;
    uint32_t tid;
    const char *comm;
};

struct stream_record {
    enum record_type type;
    struct span json; /* the whole record, for span_member() */
    uint64_t time;
    const struct stream_thread *thread; /* these three are null where the record has none */
    const struct stream_stack *ustack;
    const struct stream_stack *kstack;
    uint64_t weight;
    enum trigger trigger; /* TRIGGER_COUNT if absent or unknown */
};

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

/* Takes one line. Returns 1 and RECORD, which points into LINE, or 0 if it was a definition. */
int decoder_feed(struct decoder *decoder, struct span line, struct stream_record *record,
                 struct error *error);

/* What the value of a "who", or of a "ustack" or "kstack", refers to; null if nothing. */
const struct stream_thread *decoder_thread(const struct decoder *decoder, struct span id);
const struct stream_stack *decoder_stack(const struct decoder *decoder, struct span id);

/* The type of a line, at the cost of reading its first member only. */
enum record_type record_type_of(struct span line);
