/* Turns a name, as a runtime keeps it, into UTF-8. */
#pragma once

#include "proto/base/buffer.h"

#include <stdbool.h>

/* In characters, of a function's name or a file's. */
#define RUNTIME_NAME_MAX 4096

/* Appends TEXT as UTF-8. By WIDTH it is Latin-1, UTF-16 or UTF-32. False if it can be no name. */
bool characters_append(struct bytes text, size_t width, struct buffer *out);
