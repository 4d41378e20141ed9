#include "proto/config/events/nearest.h"

#include "proto/base/text.h"

#include <sys/param.h>

/* A name that holds the wanted one, as "syscall:write" holds "write", beats most misspellings. */
static size_t distance_to(const char *wanted, const char *name)
{
    size_t distance = 2 * text_distance(wanted, name);
    const char *inside = wanted[0] != '\0' ? strcasestr(name, wanted) : NULL;
    if (!inside)
        return distance;
    bool is_last_part = inside > name && inside[-1] == ':' && inside[strlen(wanted)] == '\0';
    return MIN(distance, is_last_part ? 1 : 5);
}

void nearest_offer(struct nearest *nearest, const char *name)
{
    if (strlen(name) >= NEAREST_NAME_SIZE)
        return;
    ARRAY_FOREACH (kept, nearest->names, nearest->count)
        if (text_equal(kept->text, name))
            return;
    size_t distance = distance_to(nearest->wanted, name);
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
        return "there are none at all";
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
