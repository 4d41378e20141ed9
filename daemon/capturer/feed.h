/* Sends raw records and other messages to the worker. A send waits for room, so none of these is
 * ever dropped. */
#pragma once

#include "daemon/capturer/capturer.h"

/* Every wait for the worker is one of these. It answers lookups meanwhile, since the worker may be
 * waiting for one. Returns false at DEADLINE. */
bool feed_wait(struct capturer *capturer, int fd, short events, uint64_t deadline);
/* As channel_send_text(), to the analysis thread. */
int feed_send(struct capturer *capturer, uint32_t type, const void *body, size_t size,
              const char *text, int fd);

struct raw_header feed_header(uint16_t kind, uint64_t time, uint32_t pid, uint32_t tid);
/* TEXT, which may be null, is the record's flexible member; SIZE is the offset of that member. */
void feed_record(struct capturer *capturer, const void *record, size_t size, const char *text);
void feed_lost(struct capturer *capturer, uint64_t time, uint64_t count, const char *reason);
/* A warning for the user. */
void feed_note(struct capturer *capturer, const char *format, ...) PRINTF_LIKE(2);
bool feed_is_first(struct capturer *capturer, const char *format);
/* The same, only the first time in a run that it is reached. */
#define feed_note_once(capturer, format, ...) \
    (feed_is_first(capturer, format) ? feed_note(capturer, format, ##__VA_ARGS__) : (void)0)
