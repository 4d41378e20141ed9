/* Finds what json-c silently lets pass: a key that an object gives twice, of which it keeps the
 * last, and words and strings that are not JSON. */
#pragma once

#include "proto/base/json/span.h"

/* For both, TEXT is what json-c has accepted, perhaps with comments, and ends in a newline and a
 * terminator. */

/* Returns the first repetition, with its quotes; its text is null if there is none. */
struct span tokens_find_repeat(const char *text);

/* Returns where the first bad word or string goes wrong, and sets CAUSE; null if all are good. */
const char *tokens_find_flaw(const char *text, const char **cause);
