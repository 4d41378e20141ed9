/* A function's name as its source has it, in any language. */
#pragma once

#include "client/lsp/source/lines.h"

/* "push" of "Stack<int>::push". It is empty where the compiler made the name up, as for a lambda.
 */
struct span mention_of(const char *function);
/* The first place in TEXT where NAME is a whole word, or null. */
const char *mention_find(struct span text, struct span name);
/* The name of the function that is called or declared at OFFSET; or an empty one. */
struct span mention_at(const struct lines *lines, size_t offset);
/* The index of the line that opens the function NAME, at or above one in its BODY; else BODY. */
uint32_t mention_find_heading(const struct lines *lines, struct span name, uint32_t body);
