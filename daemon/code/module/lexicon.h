/* The frames that runtimes have named, each kept once for the whole session.
 *
 * A language has a module, whose addresses are those of its struct language_frame items. They never
 * change, so the publishing thread may read them. A module that is full gives way to a new one, and
 * retires as any other does. */
#pragma once

#include "daemon/code/module/callchain.h"
#include "proto/base/buffer.h"

#define LEXICON_BYTES_MAX (24 * MIB)
/* For a frame whose name could not be verified. */
#define UNKNOWN_FUNCTION "[unknown]"

enum frame_role {
    ROLE_LANGUAGE,  /* a call in the program's language */
    ROLE_MACHINERY, /* code that the runtime has generated for itself */
    ROLE_REMARK,    /* says what the thread is doing, and is no call */
};

struct language_frame {
    const char *function;
    const char *suffix; /* these two may be null */
    const char *file;
    uint32_t first_line; /* of the function, which tells it from its namesakes; 0 if not needed */
    uint32_t line;
    enum frame_role role;
    const struct language_frame *inlined_into;
};

/* What a runtime knows a frame by, so that it need not work it out again. */
struct lexicon_key {
    uint64_t code;
    uint64_t position;
};

#define LEXICON_RECENT_COUNT 256

/* Set the first two members, and leave the rest zeroed. */
struct lexicon {
    struct modules *modules;
    enum language language;
    struct module *module;
    struct table by_key;
    struct recalled_frame {
        struct lexicon_key key;
        const struct language_frame *frame;
    } recent[LEXICON_RECENT_COUNT]; /* some of those, where they are quicker to find */
    struct buffer fresh_keys;       /* those that the latest stack added */
    size_t bytes;
};

/* Comes before each stack, and ends the life of what the calls below have returned. */
void lexicon_prepare(struct lexicon *lexicon);
/* Forgets the keys that have been added since, because what they were made from was wrong. */
void lexicon_take_back(struct lexicon *lexicon);
/* Copies FRAME and its strings. */
const struct language_frame *lexicon_add(struct lexicon *lexicon,
                                         const struct language_frame *frame);
/* For one that has only a NAME. */
const struct language_frame *lexicon_add_name(struct lexicon *lexicon, const char *name,
                                              enum frame_role role);
const struct language_frame *lexicon_recall(struct lexicon *lexicon, struct lexicon_key key);
/* Returns FRAME, which may be null. */
const struct language_frame *lexicon_remember(struct lexicon *lexicon, struct lexicon_key key,
                                              const struct language_frame *frame);
/* A null FRAME is an unknown call. */
struct location lexicon_locate(struct lexicon *lexicon, const struct language_frame *frame);

static inline const struct language_frame *language_frame_at(struct location location)
{
    return (const struct language_frame *)location.address;
}
