/* TurboFan gives each stretch of its code a position in the source, with the call that it is in. */
#include "daemon/code/bytes.h"
#include "daemon/code/runtime/v8/inlined.h"

/* A source position has one more than the number of its inlined call in these bits. */
#define CALL_SHIFT 31
#define CALL_MASK 0xffff

struct inlined_call {
    uint64_t position; /* of the call itself */
    int32_t function;  /* an index in the literals; or V8_ITSELF */
};

static int64_t take_signed(struct bytes *text)
{
    uint64_t value = bytes_take_varying(text);
    return (int64_t)(value >> 1 ^ -(value & 1));
}

/* Each entry moves on in the code, with a flag in the sign, and then in the source. */
static uint64_t find_position(struct bytes table, uint64_t offset)
{
    uint64_t at = 0;
    uint64_t position = 0;
    for (; table.size > 0; position += take_signed(&table)) {
        int64_t step = take_signed(&table);
        at += step < 0 ? ~step : step;
        if (at > offset)
            break;
    }
    return position;
}

bool positions_find_inlined(const struct v8_heap *heap, const struct v8_code *code,
                            uint64_t address, struct v8_inlined *inlined)
{
    AUTO_BUFFER struct buffer table = {0};
    if (!v8_bytes_append(heap, code->positions, &table))
        return false;
    uint64_t calls = v8_item(heap, code->tables, heap->build.constants[V8_OPTIMISED_INLINED]);
    struct inlined_call call = {find_position(bytes_of(&table), address - code->start)};
    size_t n_calls = (uint32_t)v8_number(v8_field(heap, calls, V8_ARRAY_LENGTH)) / sizeof(call);
    for (size_t number; (number = call.position >> CALL_SHIFT & CALL_MASK) != 0;) {
        uint64_t item = calls - V8_OBJECT_TAG + V8_ARRAY_DATA + (number - 1) * sizeof(call);
        if (number > n_calls || inlined->count == V8_INLINED_MAX ||
            !remote_read(heap->remote, item, &call, sizeof(call)))
            return false;
        inlined->literals[inlined->count++] = call.function;
    }
    return true;
}
