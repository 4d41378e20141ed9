/* One stack, as runtimes get it: to name its generated frames, and to splice their own in. */
#pragma once

#include "daemon/code/module/capture.h"
#include "daemon/code/module/excerpts.h"
#include "daemon/code/module/lexicon.h"
#include "daemon/code/module/space.h"

/* Runtimes may add as many frames again as the walk found. */
#define WALK_LOCATIONS_MAX (2 * (size_t)USER_DEPTH_MAX)

/* Where a frame is on the stack. One that was spliced in has zeros. */
struct frame_place {
    uint64_t sp;
    uint64_t fp;
    struct location native; /* as it was before any runtime named it */
};

struct insertion {
    size_t before;
    struct location location;
};

struct walk {
    const struct address_space *space;
    const struct capture *capture;
    struct callchain *chain; /* with room for WALK_LOCATIONS_MAX */
    struct frame_place places[WALK_LOCATIONS_MAX];
    struct notes *notes;
    struct modules *modules;
    struct lexicon lexicons[LANGUAGE_COUNT];
    struct excerpts excerpts;
    struct insertion insertions[USER_DEPTH_MAX];
    size_t n_insertions;
};

static inline struct location *walk_latest(struct walk *walk)
{
    return &walk->chain->locations[walk->chain->n_locations - 1];
}

/* Gives the next frame of LANGUAGE that the kernel side copied, innermost first. *INDEX starts at
 * 0. */
static inline bool walk_next_copied(const struct walk *walk, enum language language, size_t *index,
                                    struct raw_runtime_frame *frame)
{
    for (size_t i = *index / RUNTIME_SEGMENT_FRAMES; i < walk->capture->n_segments;
         *index = ++i * RUNTIME_SEGMENT_FRAMES) {
        const struct raw_segment *segment = walk->capture->segments[i];
        size_t offset = *index % RUNTIME_SEGMENT_FRAMES * sizeof(*frame);
        if (segment->address != RUNTIME_SEGMENT_ADDRESS + language ||
            offset + sizeof(*frame) > segment->length)
            continue;
        memcpy(frame, segment->bytes + offset, sizeof(*frame));
        ++*index;
        return true;
    }
    return false;
}

/* Whether that frame's part of the stack holds ADDRESS. */
bool walk_owns(const struct walk *walk, size_t index, uint64_t address);
/* The first from FIRST on that does; past the last if none. */
size_t walk_find_owner(const struct walk *walk, size_t first, uint64_t address);

/* LOCATION is to become the callee of frame BEFORE, which may be one past the last, and the caller
 * of what was inserted so far. No index changes until walk_commit(). */
void walk_insert(struct walk *walk, size_t before, struct location location);
void walk_commit(struct walk *walk);
/* Puts each generated frame that a runtime has named back, as the callee of what it was named. */
void walk_restore_generated(struct walk *walk);
