#include "daemon/code/name/ask.h"

#include "daemon/ipc/channel.h"
#include "daemon/worker/handoff/handoff.h"

#include <poll.h>

#define PATIENCE_MS 250

/* With the handoff full the analysis thread waits for this one, and the capturer may be waiting
 * for the analysis thread. Then no answer can come. */
static bool wait_for_answer(void)
{
    while (poll(&(struct pollfd){HELPER_FD_FILES, POLLIN, 0}, 1, PATIENCE_MS) <= 0)
        if (handoff_queued() >= HANDOFF_BYTES_MAX)
            return false;
    return true;
}

const struct lookup_result *ask_capturer(enum lookup_place place, uint64_t subject,
                                         const char *name, bool in_host, int *fd)
{
    static const union {
        struct lookup_result result;
        char with_terminator[sizeof(struct lookup_result) + 1];
    } unanswered = {.result.status = LOOKUP_UNKNOWN};
    static struct message answer;
    static uint32_t serial;

    *fd = -1;
    struct lookup_request request = {subject, ++serial, place, in_host};
    if (channel_send_text(HELPER_FD_FILES, MESSAGE_LOOKUP, &request, sizeof(request), name, -1) < 0)
        return &unanswered.result;
    while (wait_for_answer() && channel_receive(HELPER_FD_FILES, &answer, true) > 0) {
        const struct lookup_result *result = MESSAGE_BODY(&answer, struct lookup_result);
        if (result && result->serial == serial) {
            *fd = answer.fd;
            return result;
        }
        close_fd(&answer.fd);
    }
    return &unanswered.result;
}
