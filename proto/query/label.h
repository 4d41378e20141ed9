/* Long names of functions, as people shorten them. */
#pragma once

#include "proto/base/buffer.h"
#include "proto/base/nearest.h"

#define LABEL_ELLIPSIS "..."
#define LABEL_DEPTH_MAX 3

/* Appends NAME with the template arguments that are nested more than DEPTH deep as "<...>".
 * DEPTH is at most LABEL_DEPTH_MAX. */
void label_append_shortened(struct buffer *out, const char *name, int depth);
/* Whether WANTED is NAME, but for any template arguments that it leaves out or has as "<...>". */
bool label_abbreviates(const char *wanted, const char *name);
/* Offers NAME, shortened if it is long. */
void label_offer(struct nearest *nearest, const char *name);
