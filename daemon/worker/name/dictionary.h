/* Gives ids to modules, frames, stacks and threads, naming each location once. When a dictionary
 * is full the publisher starts another, and each output says `forget`. */
#pragma once

#include "daemon/code/module/callchain.h"
#include "daemon/code/name/namer.h"
#include "daemon/ipc/raw.h"
#include "daemon/worker/name/known_stacks.h"
#include "proto/query/stream/decoder.h"

/* The frames that its stacks hold, not counting those that they share. */
#define DICTIONARY_STACK_FRAMES_MAX 2000000
#define DICTIONARY_FRAMES_MAX 100000
#define DICTIONARY_THREADS_MAX 20000
#define DICTIONARY_STRING_BYTES_MAX (16 * MIB)
/* Of all frames as JSON, in which each repeats its names. */
#define DICTIONARY_FRAME_BYTES_MAX (64 * MIB)
/* Once a single stack has brought this much in new frames, its further names are cut short. */
#define STACK_NEW_FRAME_BYTES_MAX (4 * MIB)
#define SHORT_NAME_BYTES 128

#define NUMERAL_SIZE 12

struct known_module {
    struct stream_module module;
    uint32_t id;
    struct module *held;
};

struct known_frame {
    struct stream_frame frame; /* its module is a struct known_module */
    uint32_t json_length;      /* in the resolved form */
    /* Its id as a stack lists it, after a comma. Working that out is most of writing a stack. */
    uint8_t numeral_length;
    char numeral[NUMERAL_SIZE];
};

/* A location's frames have consecutive ids, innermost first. */
struct known_location {
    struct location location;
    uint32_t first;
    uint32_t count; /* 0 once later stacks need new frames for it */
};

struct path_step {
    struct location location;
    size_t n_frames; /* from the root, with its own */
};

/* Each array is indexed by id, so its first item is unused. */
struct dictionary {
    struct namer *namer;
    size_t n_references;
    struct frame_list frames; /* each is a struct known_frame */
    struct known_stacks stacks;
    struct known_location *locations; /* in the order that they came */
    size_t n_locations, locations_capacity;
    struct slots location_index;
    uint32_t *path; /* the frames of the latest stack */
    size_t path_capacity;
    struct path_step *steps; /* its locations, outermost first */
    size_t n_steps, steps_capacity;
    const struct stream_thread **threads;
    size_t n_threads, threads_capacity;
    struct table modules;
    struct table thread_ids;
    struct table visible_pids; /* a uint32_t for each of the worker's own pids */
    struct table strings;
    struct buffer json;
    size_t string_bytes;
    size_t frame_bytes;
    size_t frame_bytes_before; /* when the latest stack or renaming began */
};

struct dictionary *dictionary_new(struct namer *namer);
struct dictionary *dictionary_ref(struct dictionary *dictionary);
void dictionary_unref(struct dictionary *dictionary);
bool dictionary_is_full(const struct dictionary *dictionary);

uint32_t dictionary_add_stack(struct dictionary *dictionary, const struct callchain *chain);
uint32_t dictionary_add_thread(struct dictionary *dictionary, const struct raw_thread *thread);
const char *dictionary_add_string(struct dictionary *dictionary, const char *text);

typedef void rename_consumer(void *user, uint32_t frame);
/* Names again the frames of the modules that have news. A frame that had no name, or only a symbol,
 * is changed, and ON_RENAME is told. Where generated code has been replaced, the old frame stays.
 */
void dictionary_refresh(struct dictionary *dictionary, rename_consumer *on_rename, void *user);

static inline struct known_frame *dictionary_frame(const struct dictionary *dictionary, uint32_t id)
{
    return (struct known_frame *)dictionary->frames.items[id];
}
