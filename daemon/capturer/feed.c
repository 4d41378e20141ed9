#include "daemon/capturer/feed.h"

#include <stdarg.h>

struct raw_header feed_header(uint16_t kind, uint64_t time, uint32_t pid, uint32_t tid)
{
    return (struct raw_header){.time = time, .kind = kind, .thread = {.pid = pid, .tid = tid}};
}

void feed_record(const void *record, size_t size, const char *text)
{
    /* This fails only if the worker is gone, and then the daemon ends the session. */
    channel_send_text(HELPER_FD_CAPTURE, MESSAGE_RAW, record, size, text, -1);
}

void feed_lost(uint64_t time, uint64_t count, const char *reason)
{
    struct raw_lost lost = {.header = feed_header(RAW_LOST, time, 0, 0), .count = count};
    snprintf(lost.reason, sizeof(lost.reason), "%s", reason);
    feed_record(&lost, sizeof(lost), NULL);
}

void feed_note(const char *format, ...)
{
    char message[ERROR_MESSAGE_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    struct raw_header header = feed_header(RAW_NOTE, clock_now(), 0, 0);
    feed_record(&header, sizeof(header), message);
}
