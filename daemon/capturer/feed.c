#include "daemon/capturer/feed.h"

#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <sys/param.h>

struct raw_header feed_header(uint16_t kind, uint64_t time, uint32_t pid, uint32_t tid)
{
    return (struct raw_header){.time = time, .kind = kind, .thread = {.pid = pid, .tid = tid}};
}

bool feed_wait(struct capturer *capturer, int fd, short events, uint64_t deadline)
{
    struct pollfd fds[] = {{fd, events}, {HELPER_FD_FILES, POLLIN}};
    for (uint64_t now; !fds[0].revents && (now = clock_now()) < deadline;)
        if (poll(fds, ARRAY_LENGTH(fds), (int)(MIN(deadline - now, SECOND) / MILLISECOND) + 1) >
                0 &&
            fds[1].revents && capturer->answer_lookup(capturer) < 0)
            fds[1].fd = -1;
    return fds[0].revents != 0;
}

int feed_send(struct capturer *capturer, uint32_t type, const void *body, size_t size,
              const char *text, int fd)
{
    int result;
    while ((result = channel_send_text(HELPER_FD_CAPTURE, type, body, size, text, fd)) == -EAGAIN)
        feed_wait(capturer, HELPER_FD_CAPTURE, POLLOUT, UINT64_MAX);
    return result;
}

void feed_record(struct capturer *capturer, const void *record, size_t size, const char *text)
{
    /* This fails only if the worker is gone, and then the daemon ends the session. */
    feed_send(capturer, MESSAGE_RAW, record, size, text, -1);
}

void feed_lost(struct capturer *capturer, uint64_t time, uint64_t count, const char *reason)
{
    struct raw_lost lost = {.header = feed_header(RAW_LOST, time, 0, 0), .count = count};
    snprintf(lost.reason, sizeof(lost.reason), "%s", reason);
    feed_record(capturer, &lost, sizeof(lost), NULL);
}

void feed_note(struct capturer *capturer, const char *format, ...)
{
    char message[ERROR_MESSAGE_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    struct raw_header header = feed_header(RAW_NOTE, clock_now(), 0, 0);
    feed_record(capturer, &header, sizeof(header), message);
}

bool feed_is_first(struct capturer *capturer, const char *format)
{
    bool is_first = false;
    TABLE_INSERT(&capturer->notes_given, format, bool, &is_first);
    return is_first;
}
