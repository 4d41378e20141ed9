/* Writes out the name of something that DWARF describes, for functions that have no mangled name.
 * It follows the C++ demangler's style, so that both give a function the same name. */
#pragma once

#include "proto/base/buffer.h"

#include <elfutils/libdw.h>

#define DIE_FOREACH_CHILD(child, parent)                                                \
    for (Dwarf_Die child, *at_ = dwarf_child(parent, &child) == 0 ? &child : NULL; at_; \
         at_ = dwarf_siblingof(&child, &child) == 0 ? &child : NULL)

/* A string attribute of DIE or of what it is a copy of; null if there is none. */
const char *die_string(Dwarf_Die *die, unsigned attribute);
/* The same for a number; 0 if there is none. */
uint64_t die_number(Dwarf_Die *die, unsigned attribute);
/* Null unless it is one that can be demangled. In C a linkage name is only an internal alias. */
const char *die_mangled_name(Dwarf_Die *die);
/* The first declaration of what DIE is a copy or the definition of. */
Dwarf_Die die_declaration(Dwarf_Die die);
/* The namespace, type or function around DIE; false if there is none. */
bool die_scope(Dwarf_Die *die, Dwarf_Die *scope);

/* Appends the name of DECLARATION after those of its scopes. */
void spell_name(Dwarf_Die *declaration, struct buffer *out);
/* Appends "(int, char const*) const". */
void spell_parameters(Dwarf_Die *function, struct buffer *out);
