#include "proto/config/events/filter.h"

#include "proto/config/perf/attr.h"

#include <endian.h>

#define TYPES_BYTES (TRIGGERS_MAX / 2)

const __u32 match_type_masks[MATCH_TYPE_COUNT] = {
    DEBUGID_CLASS_MASK,    DEBUGID_CLASS_MASK | DEBUGID_FUNCTION_MASK,
    DEBUGID_SUBCLASS_MASK, DEBUGID_SUBCLASS_MASK | DEBUGID_FUNCTION_MASK,
    DEBUGID_EVENT_MASK,    DEBUGID_EVENT_MASK | DEBUGID_FUNCTION_MASK,
};

static int unpack_entry(const char *bytes, size_t index, struct event_spec *entry,
                        struct error *error)
{
    unsigned type = ((uint8_t)bytes[index / 2] >> (index % 2 * 4)) & 0xf;
    uint32_t value = 0;
    memcpy(&value, bytes + TYPES_BYTES + index * sizeof(value), sizeof(value));
    value = le32toh(value);
    if (type >= MATCH_TYPE_COUNT)
        return error_set(error, ERROR_INVALID_CONFIG,
                         "entry %zu has type %u; the types are 0 to %d", index, type,
                         MATCH_TYPE_COUNT - 1);
    uint32_t mask = match_type_masks[type];
    if (value & ~mask)
        return error_set(error, ERROR_INVALID_CONFIG,
                         "entry %zu: the value 0x%08x has bits outside type %u's mask 0x%08x; "
                         "clear them, or use another type",
                         index, value, type, mask);
    *entry = (struct event_spec){.pattern = {.mask = mask, .values = {value, value}},
                                 .hears_programs = (value & DEBUGID_CLASS_MASK) != CLASS_THREAD};
    return 0;
}

int filter_parse(const char *hex, struct event_spec entries[TRIGGERS_MAX], struct error *error)
{
    AUTO_BUFFER struct buffer bytes = {0};
    if (hex[0] == '\0')
        return 0;
    if (attr_parse_hex(hex, &bytes, error) < 0)
        return error_code(error);
    if (bytes.length < TYPES_BYTES || (bytes.length - TYPES_BYTES) % sizeof(uint32_t) != 0)
        return error_set(error, ERROR_INVALID_CONFIG,
                         "a length of %zu bytes is ragged; give %d bytes of types and then 4 for "
                         "each entry",
                         bytes.length, TYPES_BYTES);
    size_t count = (bytes.length - TYPES_BYTES) / sizeof(uint32_t);
    if (count > TRIGGERS_MAX)
        return error_set(error, ERROR_INVALID_CONFIG,
                         "there are %zu entries, and the limit is %d; remove some", count,
                         TRIGGERS_MAX);
    for (size_t i = 0; i < count; i++)
        if (unpack_entry(bytes.data, i, &entries[i], error) < 0)
            return error_code(error);
    return (int)count;
}
