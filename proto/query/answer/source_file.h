/* Finds the source file that a user has named. */
#pragma once

#include "proto/query/symbols.h"

/* WANTED is a path as it was recorded; or, if that tells it from all others, the end of one, or a
 * path that ends in one. Adds it to HOMES. If there is none, appends a terminated WARNING. */
int source_file_look_up(const struct profile *profile, const char *wanted, struct table *homes,
                        struct buffer *warning, struct error *error);
