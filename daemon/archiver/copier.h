/* Copies chosen records of a compact stream into another, which has its own start. A definition is
 * copied only when a record needs it, so any part of a stream can stand alone. Ids stay the same.
 */
#pragma once

#include "daemon/ipc/messages.h"
#include "proto/base/json/span.h"
#include "proto/base/table.h"
#include "proto/wire/format.h"

/* Well above what a worker defines between one `forget` and the next. */
#define COPIER_BYTES_MAX (256 * MIB)
/* A note may explain records that come long after it, so this many are repeated in each copy. */
#define COPIER_NOTES_MAX 64

#define DEFINITION_KINDS (RECORD_THREAD - RECORD_MODULE + 1)

/* It starts zeroed. */
struct copier {
    struct buffer out; /* whole lines, for the owner to take */
    struct tally tally;

    /* Private. */
    struct definitions {
        struct definition *items; /* by id */
        size_t count, capacity;
    } definitions[DEFINITION_KINDS];
    struct buffer texts;
    struct table notes;
    struct buffer line;
    uint32_t copy;    /* numbers the copies */
    bool has_defined; /* in this copy, since its last `forget` */
};

/* Begins a copy. Its `session` record is the caller's to write, before it calls this. */
void copier_begin(struct copier *copier);
/* Give it every line of the source, as valid JSON. Returns false if one is wrong, or too much. */
bool copier_learn(struct copier *copier, enum record_type type, struct span line);
/* Copies a record whose times lie SHIFT later in the copy. One that falls before the start is put
 * at the start. Returns false if it uses what is not defined. */
bool copier_put(struct copier *copier, enum record_type type, struct span line, int64_t shift);
void copier_done(struct copier *copier);

static inline bool record_has_time(enum record_type type)
{
    return type >= RECORD_SAMPLE && type <= RECORD_NOTE;
}
