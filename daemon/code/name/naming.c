#include "daemon/code/name/naming.h"

void naming_init(struct naming *naming, const struct runtime *const *runtimes, int lookups)
{
    naming->runtimes = runtimes;
    naming->lookups = lookups;
    naming->fetcher = (struct fetcher){.client = -1, .notes = &naming->notes};
}

/* The capturer answers even while it waits for the worker, so this wait is part of no circle. */
const struct lookup_result *naming_ask(struct naming *naming, enum lookup_place place,
                                       uint64_t subject, const char *name, bool in_host, int *fd)
{
    static const struct lookup_result unanswered = {.status = LOOKUP_UNKNOWN};
    struct lookup_request request = {subject, place, in_host};
    *fd = -1;
    if (channel_send_text(naming->lookups, MESSAGE_LOOKUP, &request, sizeof(request), name, -1) <
            0 ||
        channel_receive(naming->lookups, &naming->answer, true) <= 0)
        return &unanswered;
    *fd = naming->answer.fd;
    return MESSAGE_BODY(&naming->answer, struct lookup_result) ?: &unanswered;
}
