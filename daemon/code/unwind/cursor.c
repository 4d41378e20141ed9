#include "daemon/code/unwind/cursor.h"

/* A probe's trampoline starts a page. Any other word has overwritten it, as after a longjmp(). */
static void undo_stale_patch(const struct capture *capture, uint64_t address, uint64_t *word)
{
    uint64_t on_stack = 0;
    for (size_t i = capture->n_segments; i-- > 0;) {
        const struct raw_segment *segment = capture->segments[i];
        uint64_t offset = address - segment->address;
        if (offset >= segment->length || segment->length - offset < sizeof(on_stack))
            continue;
        memcpy(&on_stack, segment->bytes + offset, sizeof(on_stack));
        break;
    }
    if (on_stack % ARCH_PAGE_SIZE_MIN != 0)
        *word = on_stack;
}

bool cursor_read_slowly(struct cursor *cursor, uint64_t address, uint64_t *value)
{
    uint64_t word = 0;
    if (!capture_read(cursor->capture, address, &word, cursor->word_size))
        return false;
    const struct raw_segment *segment = capture_find_segment(cursor->capture, address);
    if (cursor->capture->raw->flags & CAPTURE_PATCHED)
        undo_stale_patch(cursor->capture, address, &word);
    else if (segment->length >= sizeof(word))
        cursor->segment = segment;
    *value = word;
    return true;
}
