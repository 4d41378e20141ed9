#include "proto/base/text.h"

#include <ctype.h>
#include <errno.h>
#include <strings.h>
#include <sys/param.h>

#define DISTANCE_WORD_MAX 64
#define TEXT_UNLIKE ((size_t)2 * DISTANCE_WORD_MAX)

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

static bool same_letter(char left, char right)
{
    return tolower((unsigned char)left) == tolower((unsigned char)right) ||
           (left == '-' && right == '_') || (left == '_' && right == '-');
}

/* Long names differ at their ends more often than at their beginnings. */
static const char *compared_part(const char *text)
{
    return text + strlen(text) - MIN(strlen(text), DISTANCE_WORD_MAX);
}

size_t text_distance(const char *left, const char *right)
{
    left = compared_part(left);
    right = compared_part(right);
    size_t n_left = strlen(left);
    size_t n_right = strlen(right);
    uint8_t edits[DISTANCE_WORD_MAX + 1][DISTANCE_WORD_MAX + 1];
    for (size_t j = 0; j <= n_right; j++)
        edits[0][j] = j;
    for (size_t i = 1; i <= n_left; i++) {
        edits[i][0] = i;
        for (size_t j = 1; j <= n_right; j++) {
            int best = MIN(edits[i - 1][j - 1] + !same_letter(left[i - 1], right[j - 1]),
                           MIN(edits[i - 1][j], edits[i][j - 1]) + 1);
            if (i > 1 && j > 1 && same_letter(left[i - 1], right[j - 2]) &&
                same_letter(left[i - 2], right[j - 1]))
                best = MIN(best, edits[i - 2][j - 2] + 1);
            edits[i][j] = best;
        }
    }
    return edits[n_left][n_right];
}

/* "handle" of "eng::handle<int>", "main.handle" or "syscall:handle". */
static char *last_part(const char *name)
{
    size_t end = name[0] != '\0' ? 1 + strcspn(name + 1, "<[") : 0;
    size_t start = end;
    while (start > 0 && name[start - 1] != ':' && name[start - 1] != '.')
        start--;
    return xstrndup(name + start, end - start);
}

/* Edits count for less than a missing beginning or end only while they leave most of a word. */
static size_t cost_of_edits(const char *wanted, const char *name)
{
    size_t edits = text_distance(wanted, name);
    bool is_slip = edits <= (MAX(strlen(wanted), strlen(name)) + 1) / 3;
    return is_slip ? 2 * edits : TEXT_UNLIKE + edits;
}

size_t text_unlikeness(const char *wanted, const char *name)
{
    AUTO_FREE char *wanted_part = last_part(wanted);
    AUTO_FREE char *part = last_part(name);
    size_t cost = MIN(cost_of_edits(wanted, name), cost_of_edits(wanted_part, part) + 1);
    size_t length = strlen(wanted_part);
    if (length > 0 && strncasecmp(wanted_part, part, length) == 0)
        cost = MIN(cost, 3);
    if ((length > 2 && strcasestr(name, wanted_part)) ||
        (strlen(part) > 2 && strcasestr(wanted_part, part)))
        cost = MIN(cost, 5);
    AUTO_FREE char *start = xstrndup(part, strnlen(part, length + 1));
    if (length > 4 && text_distance(wanted_part, start) <= 1)
        cost = MIN(cost, 6);
    return cost * (DISTANCE_WORD_MAX + 1) + text_distance(wanted, name);
}

bool text_is_alike(size_t unlikeness)
{
    return unlikeness / (DISTANCE_WORD_MAX + 1) < TEXT_UNLIKE;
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
        size_t distance = text_unlikeness(name, names[i]);
        if (distance < least) {
            least = distance;
            nearest = names[i];
        }
    }
    return nearest;
}
