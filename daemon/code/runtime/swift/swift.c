#include "daemon/code/runtime/swift/swift.h"

#include "daemon/ipc/sampling.h"
#include "proto/base/memory.h"

struct callchain *async_append(struct callchain *stack, const struct address_space *space,
                               const struct capture *capture)
{
    const struct raw_segment *segment = capture_find_segment(capture, ASYNC_SEGMENT_ADDRESS);
    if (!segment)
        return stack;
    size_t count = segment->length / sizeof(uint64_t);
    stack = xrealloc(stack, callchain_size(stack->n_locations + count));
    for (size_t i = 0; i < count; i++) {
        uint64_t address = 0;
        memcpy(&address, segment->bytes + i * sizeof(address), sizeof(address));
        const struct mapping *mapping = space_find(space, address);
        if (!mapping)
            break;
        if (i == ASYNC_DEPTH_MAX) {
            stack->end = STACK_END_DEPTH;
            break;
        }
        /* It is where a function will begin again, and so no return address. */
        stack->locations[stack->n_locations++] =
            (struct location){mapping->module, address - mapping->bias};
        stack->n_async++;
        stack->flags |= STACK_HAS_ASYNC;
    }
    return stack;
}
