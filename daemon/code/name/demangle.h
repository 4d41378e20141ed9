/* Turns a linker's name for a function into the programmer's. */
#pragma once

#include "daemon/code/name/shorten.h"

/* A longer symbol stays mangled. */
#define MANGLED_NAME_MAX (256 * KIB)

/* Appends SYMBOL demangled (C++ without parameters, Rust without its hash), and without a symbol
 * version or the suffix of a compiler's copy, such as ".cold". It is cut to NAME_BYTES_MAX. */
void demangle_append(const char *symbol, struct buffer *out);
