/* Warnings that arise in the publishing thread. Each becomes a `note` before the next record. */
#pragma once

#include "proto/base/memory.h"

#define NOTES_MAX 256

/* A note that was given before is not repeated. */
void notes_add(const char *format, ...) PRINTF_LIKE(1);
/* The next one that has not been taken, or null. */
const char *notes_take(void);
