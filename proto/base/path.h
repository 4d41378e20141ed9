/* Paths as text: nothing here looks at a file system. */
#pragma once

#include "proto/base/buffer.h"

#include <stdbool.h>

/* Replaces OUT with FOLDER, which may be empty, and then FILE, without "." and without each ".."
 * that can be taken back. */
char *path_clean(const char *folder, const char *file, struct buffer *out);
/* How many parts at the end of two clean paths are the same. */
size_t path_count_shared_parts(const char *left, const char *right);
/* Whether END, which is clean, is relative and the last parts of PATH. */
bool path_ends_with(const char *path, const char *end);
/* What follows FOLDER and a slash in PATH; null unless it is inside. */
const char *path_inside(const char *path, const char *folder);
