/* A thread's user side as it was copied: its registers, and pieces of its memory. */
#pragma once

#include "daemon/ipc/raw.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct capture {
    const struct raw_capture *raw;
    size_t n_segments;
    const struct raw_segment *segments[];
};

const struct raw_segment *capture_find_segment(const struct capture *capture, uint64_t address);
/* Reads memory that may span segments. */
bool capture_read(const struct capture *capture, uint64_t address, void *value, size_t size);
