#include "proto/config/events/nearest.h"

#include "proto/base/text.h"

#include <sys/param.h>

void nearest_offer(struct nearest *nearest, const char *name)
{
    if (strlen(name) >= NEAREST_NAME_SIZE)
        return;
    ARRAY_FOREACH (kept, nearest->names, nearest->count)
        if (text_equal(kept->text, name))
            return;
    size_t distance = text_unlikeness(nearest->wanted, name);
    nearest->has_offers = true;
    if (!text_is_alike(distance))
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
