/* Finds a key that an object gives twice, of which json-c would silently keep the last. */
#pragma once

#include "proto/json/span.h"

/* TEXT is JSON that json-c has accepted, perhaps with comments, and ends in a newline and a
 * terminator. Returns the first repetition, with its quotes; its text is null if there is none. */
struct span repeats_find(const char *text);
