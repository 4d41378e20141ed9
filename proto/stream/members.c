#include "proto/stream/members.h"

#include "proto/util/duration.h"

#include <ctype.h>
#include <time.h>

uint64_t members_wall_start(struct span session)
{
    AUTO_BUFFER struct buffer storage = {0};
    const char *text = span_string(span_member(session, "wall_start"), &storage) ?: "";
    struct tm parts = {0};
    const char *rest = strptime(text, "%Y-%m-%dT%H:%M:%S", &parts);
    if (!rest)
        return 0;
    uint64_t time = (uint64_t)timegm(&parts) * SECOND;
    if (*rest++ != '.')
        return time;
    for (uint64_t unit = SECOND / 10; isdigit((unsigned char)*rest); unit /= 10)
        time += unit * (uint64_t)(*rest++ - '0');
    return time;
}

void members_read_arguments(struct span array, uint64_t arguments[EVENT_ARGUMENTS])
{
    struct span element;
    struct span_cursor cursor = span_enter(array);
    for (size_t i = 0; i < EVENT_ARGUMENTS && span_next_element(&cursor, &element); i++)
        arguments[i] = span_uint(element);
}
