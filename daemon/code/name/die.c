#include "daemon/code/name/die.h"

#include "daemon/code/name/demangle.h"

#include <dwarf.h>

/* libdw looks for the standard's kind of reference to a supplementary file in the wrong file. */
bool die_follow(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute reference;
    Dwarf_Die target;
    if (!dwarf_attr(die, attribute, &reference))
        return false;
    if (reference.form == DW_FORM_ref_sup4)
        reference.form = DW_FORM_GNU_ref_alt;
    if (!dwarf_formref_die(&reference, &target))
        return false;
    *die = target;
    return true;
}

static bool go_to_origin(Dwarf_Die *die)
{
    return die_follow(die, DW_AT_abstract_origin) || die_follow(die, DW_AT_specification) ||
           die_follow(die, DW_AT_signature);
}

Dwarf_Attribute *die_attribute(Dwarf_Die *die, unsigned attribute, Dwarf_Attribute *result)
{
    Dwarf_Die at = *die;
    for (int i = 0; !dwarf_attr(&at, attribute, result); i++)
        if (i == DIE_NESTING_MAX || !go_to_origin(&at))
            return NULL;
    return result;
}

const char *die_string(Dwarf_Die *die, unsigned attribute)
{
    return dwarf_formstring(die_attribute(die, attribute, &(Dwarf_Attribute){0}));
}

uint64_t die_number(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Word number = 0;
    dwarf_formudata(die_attribute(die, attribute, &(Dwarf_Attribute){0}), &number);
    return number;
}

const char *die_mangled_name(Dwarf_Die *die)
{
    const char *name = die_string(die, DW_AT_linkage_name) ?: die_string(die, DW_AT_MIPS_linkage_name) ?: die_string(die, DW_AT_name);
    return name && demangle_applies(name) ? name : NULL;
}

Dwarf_Die die_declaration(Dwarf_Die die)
{
    for (int i = 0; i < DIE_NESTING_MAX && go_to_origin(&die); i++)
        continue;
    return die;
}

/* An entry does not lead to its parent, but lies between it and the parent's next sibling. libdw's
 * own search visits every entry of the unit. */
bool die_scope(Dwarf_Die *die, Dwarf_Die *scope)
{
    bool found = false;
    Dwarf_Die parent;
    for (int depth = 0;
         depth < DIE_NESTING_MAX && (depth > 0 || dwarf_diecu(die, &parent, NULL, NULL)); depth++) {
        Dwarf_Die holder = *die;
        DIE_FOREACH_CHILD (child, &parent) {
            if ((char *)child.addr > (char *)die->addr)
                break;
            holder = child;
        }
        if (holder.addr == die->addr)
            return found;
        parent = holder;
        if (dwarf_tag(&parent) != DW_TAG_lexical_block) {
            *scope = parent;
            found = true;
        }
    }
    return false;
}
