/* Turns a linker's name for a function into the programmer's. */
#pragma once

#include "proto/util/buffer.h"

/* A longer name is cut, and ends in "...". */
#define FUNCTION_NAME_MAX (256 * KIB)

/* Appends SYMBOL demangled (C++ without parameters, Rust without its hash), and without a symbol
 * version or the suffix of a compiler's copy, such as ".cold". */
void demangle_append(const char *symbol, struct buffer *out);
