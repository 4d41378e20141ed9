/* A linker may keep one copy of the code that several functions have in common. Nothing then says
 * which of them ran. */
#pragma once

#include "daemon/code/elf/symbols.h"
#include "proto/base/buffer.h"

#define FOLDED_NAMES_SHOWN 3

/* Whether SYMBOL's code is also that of different functions. If so, NAME gets "one | other"; or,
 * if they differ only in their parameters, SUFFIX gets those. Both start empty. */
bool folded_describe(const struct symbols *symbols, const struct symbol *symbol,
                     struct buffer *name, struct buffer *suffix);
bool folded_is(const struct symbols *symbols, const struct symbol *symbol);
