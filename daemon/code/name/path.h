/* The paths of source files, as a person would write them. */
#pragma once

#include "proto/base/buffer.h"

/* Appends FILE, after FOLDER if it is relative to that, without "." and ".." where the text alone
 * allows it. FOLDER may be null. It is cut to NAME_BYTES_MAX. */
void path_append(const char *folder, const char *file, struct buffer *out);
