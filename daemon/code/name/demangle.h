/* Turns a linker's name for a function into the programmer's. */
#pragma once

#include "daemon/code/name/shorten.h"

/* A longer symbol stays mangled. */
#define MANGLED_NAME_MAX (256 * KIB)
#define SUFFIX_BYTES_MAX 512

/* Whether SYMBOL has the form of C++, Rust or D. */
bool demangle_applies(const char *symbol);
/* The length of SYMBOL without a version or the suffix of a compiler's copy, such as ".cold". */
size_t demangle_base_length(const char *symbol);
/* Appends that much of it, demangled: C++ and D without parameters, Rust without its hash. It is
 * cut to NAME_BYTES_MAX. */
void demangle_append(const char *symbol, struct buffer *out);
/* Appends what tells SYMBOL from others that give the same name: the parameters, the hash, or the
 * number that a linker gave it. It is cut to SUFFIX_BYTES_MAX. */
void demangle_append_suffix(const char *symbol, struct buffer *out);
/* Whether SYMBOL is in Rust's legacy form, in which only a hash says what its generic types are. */
bool demangle_has_hash(const char *symbol);
