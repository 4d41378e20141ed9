/* A record whose holes have been looked up in a dictionary. */
#pragma once

#include "daemon/ipc/messages.h"
#include "daemon/worker/handoff/record.h"
#include "daemon/worker/name/dictionary.h"

struct entry_hole {
    uint32_t offset;
    uint32_t kind;
    union {
        uint32_t id;        /* of a thread or a stack */
        const char *symbol; /* the dictionary's */
    };
};

struct entry {
    struct record_facts facts;
    struct dictionary *dictionary;
    const char *text;
    uint32_t text_length;
    uint32_t n_holes;
    struct entry_hole holes[RECORD_HOLES_MAX];
};

/* ENTRY points into RECORD. */
void entry_init(struct entry *entry, const struct packed_record *record,
                struct dictionary *dictionary);
void entry_count(const struct entry *entry, struct tally *tally);
/* As a decoder would give it, but that its text has placeholders. */
struct stream_record entry_as_record(const struct entry *entry);
