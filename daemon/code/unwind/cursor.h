/* The state of a walk up one stack. */
#pragma once

#include "daemon/code/module/capture.h"
#include "daemon/code/module/space.h"
#include "daemon/ipc/sampling.h"

struct cursor {
    struct rules *rules;
    const struct address_space *space;
    const struct capture *capture;
    const struct raw_segment *segment; /* the last one read, or null */
    uint64_t registers[REGISTER_COUNT];
    uint64_t word_mask;
    uint8_t word_size;
    bool interrupted; /* the ip is the next instruction to run, not a return address */
    bool inferred;    /* no table vouches for the step that led here */
    uint16_t flags;   /* of the stack */
};

static inline uint64_t cursor_code_address(const struct cursor *cursor)
{
    return cursor->registers[REGISTER_IP] - !cursor->interrupted;
}

bool cursor_read_slowly(struct cursor *cursor, uint64_t address, uint64_t *value);

/* Reads a word. Frames are read from one end of the stack to the other, so the last segment
 * usually serves. */
static inline bool cursor_read(struct cursor *cursor, uint64_t address, uint64_t *value)
{
    const struct raw_segment *segment = cursor->segment;
    if (!segment || address < segment->address ||
        address - segment->address > segment->length - sizeof(*value))
        return cursor_read_slowly(cursor, address, value);
    memcpy(value, segment->bytes + (address - segment->address), sizeof(*value));
    *value &= cursor->word_mask;
    return true;
}
