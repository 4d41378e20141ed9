/* Swift. The kernel side copies the chain of an async function's callers with the stack. */
#include "daemon/code/unwind/unwind.h"
#include "daemon/ipc/sampling.h"

#include <string.h>

static void append_async_chain(void *state, struct walk *walk)
{
    struct callchain *stack = walk->chain;
    const struct raw_segment *segment = capture_find_segment(walk->capture, ASYNC_SEGMENT_ADDRESS);
    size_t count = segment ? segment->length / sizeof(uint64_t) : 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t address = 0;
        memcpy(&address, segment->bytes + i * sizeof(address), sizeof(address));
        const struct mapping *mapping = space_find(walk->space, address);
        if (!mapping)
            break;
        if (i == ASYNC_DEPTH_MAX || stack->n_locations == WALK_LOCATIONS_MAX) {
            stack->end = STACK_END_DEPTH;
            break;
        }
        /* It is where a function will begin again, and so no return address. */
        stack->locations[stack->n_locations++] =
            (struct location){mapping->module, address - mapping->bias};
        stack->n_async++;
        stack->flags |= STACK_HAS_ASYNC;
    }
}

const struct runtime swift_runtime = {.splice = append_async_chain};
