/* A record on its way from the analysis thread to the publishing thread: its JSON text, with a
 * hole for each thread, stack or symbol. The publishing thread names those and fills the holes,
 * with ids or in resolved form, as each subscriber wants. */
#pragma once

#include "daemon/code/module/callchain.h"
#include "daemon/ipc/raw.h"
#include "proto/base/json/write.h"
#include "proto/wire/format.h"

#define RECORD_HOLES_MAX 8

enum hole_kind {
    HOLE_THREAD,       /* struct raw_thread */
    HOLE_USER_STACK,   /* struct callchain: the record's own "ustack" */
    HOLE_KERNEL_STACK, /* the record's own "kstack" */
    HOLE_OTHER_STACK,
    HOLE_SYMBOL,        /* struct location, written as "function" */
    HOLE_SYMBOL_OFFSET, /* the same, written as "function+0x1c" */
};

/* What stands in the text until then, so that it is JSON all along. A thread fills whole members.
 */
static inline const char *hole_placeholder(enum hole_kind kind)
{
    return kind == HOLE_THREAD ? "\"\":0" : "0";
}

/* What the publishing thread needs to know without reading the text. */
struct record_facts {
    uint64_t time;     /* from the session's start */
    uint64_t weight;   /* of a sample; the count of a `lost`; a note's unfinished calls */
    uint32_t captures; /* user stacks copied since the record before */
    uint8_t type;
    uint8_t trigger;
    bool lacks_details; /* see struct stream_record */
};

/* The packed form: this, then each struct packed_hole with its contents, then the text, padded to
 * eight bytes. */
struct packed_record {
    struct record_facts facts;
    uint32_t size;
    uint32_t n_holes;
    uint32_t text_offset;
    uint32_t text_length;
};

struct packed_hole {
    uint32_t offset; /* of the placeholder in the text */
    uint32_t size;   /* of the contents */
    uint32_t kind;
    uint32_t depth; /* to which a kernel stack is cut, once its frames are known by name */
    char contents[];
};

/* In place of a record: no later one mentions the module. */
#define RECORD_RETIREMENT (RECORD_UNKNOWN + 1)
struct packed_retirement {
    struct packed_record header;
    struct module *module;
};

/* In place of a record: the stream is whole up to this time. */
#define RECORD_PROGRESS (RECORD_UNKNOWN + 2)

struct record {
    struct module *kernel; /* its owner sets this once */
    struct record_facts facts;
    struct buffer text; /* add plain members with json_put_*() */
    struct buffer holes;
    uint32_t n_holes;
};

/* Starts RECORD afresh with its "type" and "time". */
void record_reset(struct record *record, enum record_type type, uint64_t time);
/* Stands for "pid", "tid" and "comm". The first is the record's own thread. */
void record_put_thread(struct record *record, const struct raw_thread *thread);
/* Cuts STACK to DEPTH frames, and adds FLAGS. */
void record_put_stack(struct record *record, const char *key, enum hole_kind kind,
                      const struct callchain *stack, size_t depth, uint16_t flags);
void record_put_kernel_stack(struct record *record, const __u64 *addresses, size_t n_addresses,
                             size_t depth, uint16_t flags);
void record_put_symbol(struct record *record, const char *key, enum hole_kind kind,
                       struct location location);
/* Closes RECORD and appends its packed form to OUT. */
void record_pack(struct record *record, struct buffer *out);
