#include "daemon/code/runtime/v8/code.h"

#include "daemon/code/bytes.h"

#include <sys/param.h>

#define HEADER_ALIGNMENT 16
#define SEARCH_BYTES_MAX (512 * KIB)
#define SEARCH_STEP_MIN (4 * KIB)
/* Where no code was found, such as in WebAssembly's, it is not looked for again for this long. */
#define ABSENCE_LIFE SECOND
#define WEAK_TAG 2UL
/* An index in the tables of optimised code. */
#define INLINED_COUNT 1

struct known_address {
    uint64_t header; /* 0 for none */
    uint64_t sought_at;
    uint64_t inlined_is_for[2]; /* the owner and its tables */
    struct v8_inlined inlined;
};

static bool is_header_map(struct v8_codes *codes, const struct v8_heap *heap, uint64_t map)
{
    if (codes->map == 0 &&
        v8_type_of_map(heap, map) == heap->build.constants[V8_TYPE_INSTRUCTIONS] &&
        remote_is_right_so_far(heap->remote))
        codes->map = map;
    return map != 0 && map == codes->map;
}

/* Objects lie one after the other, so the nearest header before the address is its own. */
static uint64_t search_header(struct v8_codes *codes, const struct v8_heap *heap, uint64_t address)
{
    AUTO_BUFFER struct buffer text = {0};
    uint64_t end = address - address % HEADER_ALIGNMENT;
    uint64_t floor = end - MIN(end, SEARCH_BYTES_MAX);
    for (size_t step = SEARCH_STEP_MIN; end > floor;) {
        uint64_t start = MAX(floor, (end - 1) / step * step);
        buffer_clear(&text);
        bool was_read = remote_append(heap->remote, start, end - start, &text);
        if (!was_read && step == SEARCH_STEP_MIN)
            return 0;
        step = was_read ? MIN(2 * step, READ_BYTES_MAX) : SEARCH_STEP_MIN;
        for (; was_read && end >= start + HEADER_ALIGNMENT; end -= HEADER_ALIGNMENT)
            if (is_header_map(
                    codes, heap,
                    bytes_number(bytes_of(&text), end - HEADER_ALIGNMENT - start, V8_WORD)))
                return end - HEADER_ALIGNMENT + V8_OBJECT_TAG;
        end = was_read ? start : end;
    }
    return 0;
}

static bool read_code(struct v8_codes *codes, const struct v8_heap *heap, uint64_t header,
                      uint64_t address, struct v8_code *code)
{
    const struct v8_code_layout *layout = &heap->build.code;
    if (!is_header_map(codes, heap, v8_field(heap, header, 0)))
        return false;
    code->owner = layout->owner ? v8_field(heap, header, layout->owner) : header;
    code->start = header - V8_OBJECT_TAG + layout->header_bytes;
    code->tables = v8_field(heap, code->owner, layout->optimised);
    code->positions = v8_field(heap, code->owner, layout->positions);
    code->shared = v8_item(heap, code->tables, heap->build.constants[V8_OPTIMISED_SHARED]);
    if (layout->wraps_shared)
        code->shared = v8_field(heap, code->shared, V8_WORD);
    if (!v8_has_type(heap, code->shared, V8_TYPE_SHARED))
        code->shared = 0;
    code->end = code->start + (uint32_t)v8_field(heap, code->owner, layout->size);
    return address >= code->start && address < code->end;
}

bool v8_code_find(struct v8_codes *codes, const struct v8_heap *heap, uint64_t address,
                  struct v8_code *code)
{
    if (table_count(&codes->by_address) >= V8_CODE_ADDRESSES_MAX)
        table_done(&codes->by_address);
    struct known_address *known =
        TABLE_INSERT(&codes->by_address, address, struct known_address, NULL);
    if (read_code(codes, heap, known->header, address, code))
        return true;
    if (known->header == 0 && known->sought_at != 0 &&
        known->sought_at + ABSENCE_LIFE > heap->remote->time)
        return false;
    *known = (struct known_address){search_header(codes, heap, address), heap->remote->time};
    return read_code(codes, heap, known->header, address, code);
}

size_t v8_code_find_inlined(struct v8_codes *codes, const struct v8_heap *heap,
                            const struct v8_code *code, uint64_t address, bool is_leaf,
                            uint64_t shared[V8_INLINED_MAX])
{
    struct known_address *known = TABLE_FIND(&codes->by_address, address);
    const uint64_t subject[] = {code->owner, code->tables};
    if (v8_item(heap, code->tables, INLINED_COUNT) == 0)
        return 0;
    if (memcmp(known->inlined_is_for, subject, sizeof(subject)) != 0) {
        struct v8_inlined found = {0};
        if (!(maglev_made(heap, code) ? maglev_find_inlined(heap, code, address + !is_leaf, &found)
                                      : positions_find_inlined(heap, code, address, &found)) ||
            !remote_is_right_so_far(heap->remote))
            return 0;
        known->inlined = found;
        memcpy(known->inlined_is_for, subject, sizeof(subject));
    }
    uint64_t literals = v8_item(heap, code->tables, heap->build.constants[V8_OPTIMISED_LITERALS]);
    for (size_t i = 0; i < known->inlined.count; i++)
        shared[i] = known->inlined.literals[i] == V8_ITSELF
                        ? code->shared
                        : v8_item(heap, literals, known->inlined.literals[i]) & ~WEAK_TAG;
    return known->inlined.count;
}
