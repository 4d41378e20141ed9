/* Reading DWARF entries, and finding one from another. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

/* Of scopes, and of references from one entry to the next. */
#define DIE_NESTING_MAX 32

#define DIE_FOREACH_CHILD(child, parent)                                                \
    for (Dwarf_Die child, *at_ = dwarf_child(parent, &child) == 0 ? &child : NULL; at_; \
         at_ = dwarf_siblingof(&child, &child) == 0 ? &child : NULL)

/* Moves DIE to the entry that its ATTRIBUTE refers to, if it has one. */
bool die_follow(Dwarf_Die *die, unsigned attribute);
/* An attribute of DIE or of what it is a copy of; null if there is none. */
Dwarf_Attribute *die_attribute(Dwarf_Die *die, unsigned attribute, Dwarf_Attribute *result);
/* The same for a string. */
const char *die_string(Dwarf_Die *die, unsigned attribute);
/* The same for a number; 0 if there is none. */
uint64_t die_number(Dwarf_Die *die, unsigned attribute);
/* Null unless it is one that can be demangled. In C a linkage name is only an internal alias. */
const char *die_mangled_name(Dwarf_Die *die);
/* The first declaration of what DIE is a copy or the definition of. */
Dwarf_Die die_declaration(Dwarf_Die die);
/* The namespace, type or function around DIE; false if there is none. */
bool die_scope(Dwarf_Die *die, Dwarf_Die *scope);
