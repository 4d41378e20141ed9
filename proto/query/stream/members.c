#include "proto/query/stream/members.h"

#include "proto/base/wall.h"
#include "proto/wire/format.h"

#include <inttypes.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define SHORTENED_ENDING_MAX 48

const char *members_read_name(struct span value, size_t max, const struct allowance *allowance,
                              struct buffer *storage)
{
    const char *name = span_string(value, storage);
    if (!name || !allowance || storage->length <= max)
        return name;
    size_t length = storage->length;
    uint64_t hash = XXH3_64bits(name, length);
    storage->length = max - SHORTENED_ENDING_MAX;
    while (storage->length > 0 && (name[storage->length] & 0xc0) == 0x80)
        storage->length--;
    buffer_printf(storage, "...[cut from %zu bytes, %016" PRIx64 "]", length, hash);
    return buffer_string(storage);
}

bool members_read_date(struct span value, uint64_t *time)
{
    AUTO_BUFFER struct buffer storage = {0};
    return wall_parse(span_string(value, &storage) ?: "", time);
}

uint64_t members_wall_start(struct span session)
{
    uint64_t time = 0;
    members_read_date(span_member(session, "wall_start"), &time);
    return time;
}

uint64_t members_stall_threshold(struct span session)
{
    struct span over = span_member(span_member(span_member(session, "config"), "stalls"), "over");
    AUTO_BUFFER struct buffer text = {0};
    struct error ignored;
    uint64_t threshold = 0;
    if (!span_string(over, &text))
        return span_uint(over);
    duration_parse(text.data, &threshold, &ignored);
    return threshold;
}

void members_read_arguments(struct span array, uint64_t arguments[EVENT_ARGUMENTS])
{
    struct span element;
    struct span_cursor cursor = span_enter(array);
    for (size_t i = 0; i < EVENT_ARGUMENTS && span_next_element(&cursor, &element); i++)
        arguments[i] = span_uint(element);
}
