#include "proto/base/text.h"

#include <ctype.h>
#include <errno.h>

size_t text_character_length(const char *text, size_t available)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    unsigned char lead = text[0];
    if (lead < 0x80)
        return 1;

    size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
    if (lead < 0xc0 || lead > 0xf4 || length > available)
        return 0;
    uint32_t code = lead & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3f);
    }
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < smallest[length] || code > 0x10ffff || surrogate ? 0 : length;
}

static bool is_control(const unsigned char *character)
{
    return character[0] < 0x20 || character[0] == 0x7f ||
           (character[0] == 0xc2 && character[1] < 0xa0);
}

void text_append_printable(struct buffer *buffer, const char *text)
{
    for (const char *end = text + strlen(text); text < end;) {
        size_t length = text_count_plain(text) ?: text_character_length(text, end - text);
        if (length == 0 || is_control((const unsigned char *)text)) {
            buffer_printf(buffer, "\\x%02x", (unsigned char)*text++);
            continue;
        }
        buffer_append(buffer, text, length);
        text += length;
    }
}

int text_parse_uint(const char *text, uint64_t max, uint64_t *value)
{
    if (!isdigit((unsigned char)text[0]))
        return -EINVAL;
    char *end = NULL;
    errno = 0;
    uint64_t parsed = strtoull(text, &end, text[1] == 'x' || text[1] == 'X' ? 16 : 10);
    if (*end != '\0')
        return -EINVAL;
    if (errno != 0 || parsed > max)
        return -ERANGE;
    *value = parsed;
    return 0;
}

int text_find(const char *name, const char *const *names, size_t n_names)
{
    for (size_t i = 0; i < n_names; i++)
        if (text_equal(name, names[i]))
            return (int)i;
    return -1;
}
