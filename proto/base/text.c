#include "proto/base/text.h"

#include <ctype.h>
#include <errno.h>
#include <strings.h>
#include <sys/param.h>

#define DISTANCE_WORD_MAX 64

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
        size_t length = text_character_length(text, end - text);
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

size_t text_distance(const char *left, const char *right)
{
    size_t n_left = strnlen(left, DISTANCE_WORD_MAX);
    size_t n_right = strnlen(right, DISTANCE_WORD_MAX);
    size_t row[DISTANCE_WORD_MAX + 1] = {0};
    for (size_t j = 0; j <= n_right; j++)
        row[j] = j;
    for (size_t i = 1; i <= n_left; i++) {
        size_t diagonal = row[0];
        row[0] = i;
        for (size_t j = 1; j <= n_right; j++) {
            bool same = tolower((unsigned char)left[i - 1]) == tolower((unsigned char)right[j - 1]);
            size_t best = MIN(diagonal + !same, MIN(row[j], row[j - 1]) + 1);
            diagonal = row[j];
            row[j] = best;
        }
    }
    return row[n_right];
}

int text_find(const char *name, const char *const *names, size_t n_names)
{
    for (size_t i = 0; i < n_names; i++)
        if (text_equal(name, names[i]))
            return (int)i;
    return -1;
}

const char *text_nearest(const char *name, const char *const *names, size_t n_names)
{
    const char *nearest = "";
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < n_names; i++) {
        if (!names[i])
            continue;
        bool abbreviates = name[0] != '\0' && strncasecmp(name, names[i], strlen(name)) == 0;
        size_t distance = MIN(2 * text_distance(name, names[i]), abbreviates ? 3 : SIZE_MAX);
        if (distance < least) {
            least = distance;
            nearest = names[i];
        }
    }
    return nearest;
}
