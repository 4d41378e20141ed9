/* Writes out the name of something that DWARF describes, for functions that have no mangled name.
 * It follows the C++ demangler's style, so that both give a function the same name. */
#pragma once

#include "daemon/code/name/die.h"
#include "proto/base/buffer.h"

/* Appends the name of DECLARATION after those of its scopes. */
void spell_name(Dwarf_Die *declaration, struct buffer *out);
/* Appends "(int, char const*) const". */
void spell_parameters(Dwarf_Die *function, struct buffer *out);
