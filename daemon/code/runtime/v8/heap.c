#include "daemon/code/runtime/v8/heap.h"

#include "daemon/code/bytes.h"
#include "daemon/code/runtime/characters.h"

#include <sys/param.h>

#define ARRAY_BYTES_MAX MIB
#define MAP_TYPE 12
#define STRING_LENGTH 12
#define STRING_FIRST 16  /* its characters, the string that has them, or the first of two */
#define STRING_SECOND 24 /* the other, where it starts in that string, or characters elsewhere */
#define STRING_PIECES_MAX 256

/* The bits of a string's type. */
#define STRING_TYPES_END 0x80
#define STRING_IS_NARROW 0x8
#define STRING_HAS_NO_ADDRESS 0x10
#define STRING_FORM_MASK 0x7

enum string_form {
    STRING_PLAIN = 0,
    STRING_JOINED = 1,
    STRING_EXTERNAL = 2,
    STRING_SLICE = 3,
    STRING_ALIAS = 5,
};

uint64_t v8_field(const struct v8_heap *heap, uint64_t object, size_t offset)
{
    return v8_is_object(object) ? remote_word(heap->remote, object - V8_OBJECT_TAG + offset) : 0;
}

uint64_t v8_item(const struct v8_heap *heap, uint64_t array, int64_t index)
{
    uint64_t length = v8_field(heap, array, V8_ARRAY_LENGTH);
    return v8_is_number(length) && index >= 0 && index < v8_number(length)
               ? v8_field(heap, array, V8_ARRAY_DATA + index * V8_WORD)
               : 0;
}

bool v8_bytes_append(const struct v8_heap *heap, uint64_t array, struct buffer *out)
{
    size_t size = (uint32_t)v8_number(v8_field(heap, array, V8_ARRAY_LENGTH));
    return size <= ARRAY_BYTES_MAX &&
           remote_append(heap->remote, array - V8_OBJECT_TAG + V8_ARRAY_DATA, size, out);
}

int v8_type_of_map(const struct v8_heap *heap, uint64_t map)
{
    uint16_t type = 0;
    return v8_is_object(map) &&
                   remote_read(heap->remote, map - V8_OBJECT_TAG + MAP_TYPE, &type, sizeof(type))
               ? type
               : V8_NO_TYPE;
}

static int type_of(const struct v8_heap *heap, uint64_t object)
{
    return v8_type_of_map(heap, v8_field(heap, object, 0));
}

bool v8_has_type(const struct v8_heap *heap, uint64_t object, enum v8_constant type)
{
    return type_of(heap, object) == heap->build.constants[type];
}

bool v8_is_string(const struct v8_heap *heap, uint64_t object)
{
    int type = type_of(heap, object);
    return type != V8_NO_TYPE && type < STRING_TYPES_END;
}

size_t v8_string_length(const struct v8_heap *heap, uint64_t string)
{
    return v8_is_string(heap, string)
               ? remote_number(heap->remote, string - V8_OBJECT_TAG + STRING_LENGTH,
                               sizeof(uint32_t))
               : 0;
}

static bool append_characters(const struct v8_heap *heap, uint64_t address, size_t count,
                              size_t width, struct buffer *out)
{
    AUTO_BUFFER struct buffer text = {0};
    size_t size = count * width;
    if (size > REMOTE_LINE_BYTES
            ? !remote_append(heap->remote, address, size, &text)
            : !remote_read(heap->remote, address, buffer_reserve(&text, size), size))
        return false;
    uint16_t *units = (uint16_t *)buffer_reserve(out, count * sizeof(*units));
    for (size_t i = 0; width == 1 && i < count; i++)
        units[i] = (uint8_t)text.data[i];
    if (width > 1)
        memcpy(units, text.data, size);
    out->length += count * sizeof(*units);
    return true;
}

static bool read_piece(const struct v8_heap *heap, uint64_t string, size_t start, size_t count,
                       int *n_pieces, struct buffer *out)
{
    if (count == 0)
        return true;
    if (++*n_pieces > STRING_PIECES_MAX || start + count > v8_string_length(heap, string))
        return false;
    int type = type_of(heap, string);
    size_t width = type & STRING_IS_NARROW ? 1 : 2;
    if ((type & STRING_FORM_MASK) == STRING_PLAIN)
        return append_characters(heap, string - V8_OBJECT_TAG + STRING_FIRST + start * width, count,
                                 width, out);
    uint64_t first = v8_field(heap, string, STRING_FIRST);
    uint64_t second = v8_field(heap, string, STRING_SECOND);
    switch (type & STRING_FORM_MASK) {
    case STRING_EXTERNAL:
        return !(type & STRING_HAS_NO_ADDRESS) &&
               append_characters(heap, second + start * width, count, width, out);
    case STRING_SLICE:
        return read_piece(heap, first, start + (uint32_t)v8_number(second), count, n_pieces, out);
    case STRING_ALIAS:
        return read_piece(heap, first, start, count, n_pieces, out);
    case STRING_JOINED: {
        size_t joint = v8_string_length(heap, first);
        size_t n_before = MIN(count, joint - MIN(joint, start));
        return read_piece(heap, first, start, n_before, n_pieces, out) &&
               read_piece(heap, second, start + n_before - joint, count - n_before, n_pieces, out);
    }
    default:
        return false;
    }
}

bool v8_string_read(const struct v8_heap *heap, uint64_t string, size_t start, size_t count,
                    struct buffer *out)
{
    return read_piece(heap, string, start, count, &(int){0}, out);
}

bool v8_name_append(const struct v8_heap *heap, uint64_t string, struct buffer *out)
{
    AUTO_BUFFER struct buffer units = {0};
    size_t length = v8_string_length(heap, string);
    return v8_is_string(heap, string) && length <= RUNTIME_NAME_MAX &&
           v8_string_read(heap, string, 0, length, &units) &&
           characters_append(bytes_of(&units), sizeof(uint16_t), out);
}
