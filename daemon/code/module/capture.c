#include "daemon/code/module/capture.h"

#include <sys/param.h>

const struct raw_segment *capture_find_segment(const struct capture *capture, uint64_t address)
{
    for (size_t i = 0; i < capture->n_segments; i++)
        if (address - capture->segments[i]->address < capture->segments[i]->length)
            return capture->segments[i];
    return NULL;
}

bool capture_read(const struct capture *capture, uint64_t address, void *value, size_t size)
{
    for (size_t done = 0; done < size;) {
        const struct raw_segment *segment = capture_find_segment(capture, address + done);
        if (!segment)
            return false;
        size_t offset = address + done - segment->address;
        size_t length = MIN(size - done, segment->length - offset);
        memcpy((char *)value + done, segment->bytes + offset, length);
        done += length;
    }
    return true;
}
