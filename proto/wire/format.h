/* Constants of the record stream, which docs/recording.md describes. */
#pragma once

#include "proto/base/memory.h"

#include <stdint.h>

#define STREAM_FORMAT 1
#define STREAM_LINE_MAX (32 * MIB)
/* Ids start at 1, and each kind of definition has its own. `forget` comes before they run out. */
#define STREAM_ID_MAX (1U << 22)
/* Frames in one stack, inlined calls included. */
#define STREAM_STACK_FRAMES_MAX (1U << 16)
/* A time, a duration, a weight or a count, and the sum of a recording's weights. */
#define STREAM_AMOUNT_MAX ((uint64_t)INT64_MAX)
/* A reader of recordings shortens names to these sizes: of a function, of a file, of all else. */
#define STREAM_FUNCTION_MAX (16 * KIB)
#define STREAM_PATH_MAX (4 * KIB)
#define STREAM_LABEL_MAX 256
/* Set to 1, it lifts those, and the limits of proto/query/stream/allowance.h. */
#define STREAM_UNLIMITED_VARIABLE "KPERF_UNLIMITED"

enum record_type {
    RECORD_SESSION,
    RECORD_SAMPLE,
    RECORD_EVENT,
    RECORD_STALL,
    RECORD_LOST,
    RECORD_NOTE,
    RECORD_SUMMARY,
    RECORD_MODULE,
    RECORD_FRAME,
    RECORD_STACK,
    RECORD_THREAD,
    RECORD_RENAME,
    RECORD_FORGET,
    RECORD_UNKNOWN,
};

extern const char *const record_type_names[RECORD_UNKNOWN];

/* The type of a line that says that a live stream is whole up to its "time". No file has one. */
#define LINE_PROGRESS "progress"
