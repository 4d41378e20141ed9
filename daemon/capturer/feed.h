/* Sends raw records to the worker. A send waits for room, so none of these is ever dropped. */
#pragma once

#include "daemon/capturer/capturer.h"

struct raw_header feed_header(uint16_t kind, uint64_t time, uint32_t pid, uint32_t tid);
/* TEXT, which may be null, is the record's flexible member; SIZE is the offset of that member. */
void feed_record(const void *record, size_t size, const char *text);
void feed_lost(uint64_t time, uint64_t count, const char *reason);
/* A warning for the user. */
void feed_note(const char *format, ...) PRINTF_LIKE(1);
