#include "daemon/code/runtime/characters.h"

#include "daemon/code/bytes.h"

#define SURROGATE_HIGH 0xd800
#define SURROGATE_LOW 0xdc00
#define SURROGATE_COUNT 0x400
#define CHARACTER_MAX 0x10ffff

/* The sandbox cannot load iconv's converters or a locale. */
static void append_utf8(uint32_t character, struct buffer *out)
{
    int n_more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    buffer_append_char(out, (char)((n_more > 0 ? 0xff80 >> n_more : 0) | character >> 6 * n_more));
    while (n_more-- > 0)
        buffer_append_char(out, (char)(0x80 | (character >> 6 * n_more & 0x3f)));
}

bool characters_append(struct bytes text, size_t width, struct buffer *out)
{
    if ((width != 1 && width != 2 && width != 4) || text.size / width > RUNTIME_NAME_MAX)
        return false;
    for (size_t at = 0; at < text.size; at += width) {
        uint32_t character = bytes_number(text, at, width);
        uint32_t low = bytes_number(text, at + width, width) - SURROGATE_LOW;
        if (character - SURROGATE_HIGH < SURROGATE_COUNT && low < SURROGATE_COUNT) {
            character = 0x10000 + (character - SURROGATE_HIGH) * SURROGATE_COUNT + low;
            at += width;
        }
        if (character == 0 || character > CHARACTER_MAX)
            return false;
        append_utf8(character, out);
    }
    return true;
}
