/* Warnings for the user from code that has no stream to write to. Each thread has its own, and
 * makes a `note` record of each. */
#pragma once

#include "proto/base/memory.h"
#include "proto/base/table.h"

#define NOTES_MAX 256

/* It starts zeroed. */
struct notes {
    struct table texts;
    const void *last_taken;
};

/* A note that was given before is not repeated. Null NOTES take none. */
void notes_add(struct notes *notes, const char *format, ...) PRINTF_LIKE(2);
/* The next one that has not been taken, or null. */
const char *notes_take(struct notes *notes);
