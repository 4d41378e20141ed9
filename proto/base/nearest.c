#include "proto/base/nearest.h"

#include "proto/base/text.h"

#include <ctype.h>
#include <strings.h>
#include <sys/param.h>

#define DISTANCE_WORD_MAX 64
#define UNLIKE ((size_t)2 * DISTANCE_WORD_MAX)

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

size_t edit_distance(const char *left, const char *right)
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
    size_t edits = edit_distance(wanted, name);
    bool is_slip = edits <= (MAX(strlen(wanted), strlen(name)) + 1) / 3;
    return is_slip ? 2 * edits : UNLIKE + edits;
}

/* Lower the likelier it is that someone who wrote WANTED meant NAME. */
static size_t unlikeness_of(const char *wanted, const char *name)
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
    if (length > 4 && edit_distance(wanted_part, start) <= 1)
        cost = MIN(cost, 6);
    return cost * (DISTANCE_WORD_MAX + 1) + edit_distance(wanted, name);
}

static bool is_alike(size_t unlikeness)
{
    return unlikeness / (DISTANCE_WORD_MAX + 1) < UNLIKE;
}

bool nearest_is_likely(const char *wanted, const char *name)
{
    return is_alike(unlikeness_of(wanted, name));
}

const char *nearest_of(const char *name, const char *const *names, size_t n_names)
{
    const char *nearest = "";
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < n_names; i++) {
        if (!names[i])
            continue;
        size_t distance = unlikeness_of(name, names[i]);
        if (distance < least) {
            least = distance;
            nearest = names[i];
        }
    }
    return nearest;
}

void nearest_offer(struct nearest *nearest, const char *name)
{
    if (strlen(name) >= NEAREST_NAME_SIZE)
        return;
    ARRAY_FOREACH (kept, nearest->names, nearest->count)
        if (text_equal(kept->text, name))
            return;
    size_t distance = unlikeness_of(nearest->wanted, name);
    nearest->has_offers = true;
    if (!is_alike(distance))
        return;
    size_t place = nearest->count;
    while (place > 0 && nearest->names[place - 1].distance > distance)
        place--;
    if (place == NEAREST_COUNT)
        return;
    nearest->count = MIN(nearest->count + 1, NEAREST_COUNT);
    memmove(&nearest->names[place + 1], &nearest->names[place],
            (nearest->count - 1 - place) * sizeof(nearest->names[0]));
    nearest->names[place].distance = distance;
    snprintf(nearest->names[place].text, NEAREST_NAME_SIZE, "%s", name);
}

const char *nearest_describe(struct nearest *nearest)
{
    if (nearest->count == 0)
        return nearest->has_offers ? "none has a name like it" : "there are none at all";
    AUTO_BUFFER struct buffer text = {0};
    buffer_append_string(&text, nearest->count == 1 ? "the nearest is " : "the nearest are ");
    for (size_t i = 0; i < nearest->count; i++) {
        if (i > 0)
            buffer_append_string(&text, i + 1 == nearest->count ? " and " : ", ");
        buffer_printf(&text, "\"%s\"", nearest->names[i].text);
    }
    snprintf(nearest->sentence, sizeof(nearest->sentence), "%s", buffer_string(&text));
    return nearest->sentence;
}
