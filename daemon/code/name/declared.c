#include "daemon/code/name/declared.h"

#include "daemon/code/name/demangle.h"
#include "daemon/code/name/path.h"
#include "daemon/code/name/spell.h"
#include "proto/base/text.h"

#include <dwarf.h>
#include <inttypes.h>
#include <libiberty/demangle.h>

#define CLOSURES_NESTED_MAX 16

enum family {
    FAMILY_C,
    FAMILY_CXX,
    FAMILY_ADA,
    FAMILY_SCOPED, /* its symbols are in a form that no library reads */
    FAMILY_OTHER,
};

/* What dwz has moved out is in a unit with no language. */
static enum family family_of(Dwarf_Die *die)
{
    Dwarf_Die unit;
    switch (dwarf_diecu(die, &unit, NULL, NULL) ? dwarf_srclang(&unit) : 0) {
    case DW_LANG_C_plus_plus:
    case DW_LANG_C_plus_plus_03:
    case DW_LANG_C_plus_plus_11:
    case DW_LANG_C_plus_plus_14:
        return FAMILY_CXX;
    case DW_LANG_Ada83:
    case DW_LANG_Ada95:
        return FAMILY_ADA;
    case DW_LANG_Fortran77:
    case DW_LANG_Fortran90:
    case DW_LANG_Fortran95:
    case DW_LANG_Fortran03:
    case DW_LANG_Fortran08:
    case DW_LANG_Pascal83:
    case DW_LANG_Modula2:
        return FAMILY_SCOPED;
    case DW_LANG_C:
    case DW_LANG_C89:
    case DW_LANG_C99:
    case DW_LANG_C11:
        return FAMILY_C;
    default:
        return FAMILY_OTHER;
    }
}

static const char *keep(struct declarations *declarations, struct buffer *text)
{
    const char *kept = table_intern(&declarations->strings, buffer_string(text), text->length);
    buffer_clear(text);
    return kept;
}

/* libdw's dwarf_decl_file() takes file 0 for none, which in DWARF 5 is the unit's own. */
static void append_file(const struct declarations *declarations, Dwarf_Die *function,
                        struct buffer *out)
{
    Dwarf_Attribute attribute;
    Dwarf_Word index = 0;
    Dwarf_Die unit = declarations->skeleton;
    Dwarf_Files *files = NULL;
    if (dwarf_formudata(die_attribute(function, DW_AT_decl_file, &attribute), &index) != 0 ||
        (!unit.addr && !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL)) ||
        dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        return;
    const char *file = dwarf_filesrc(files, index, NULL, NULL);
    if (file)
        path_append(die_string(&unit, DW_AT_comp_dir), file, out);
}

/* Rust calls a closure "{closure#1}<u32>", and puts one that is inside it in a namespace named so.
 */
static void append_closure_numbers(Dwarf_Die *die, int nesting, struct buffer *out)
{
    const char *name = die_string(die, DW_AT_name) ?: "";
    Dwarf_Die scope;
    if (name[0] != '{' || text_after(name, "{impl") || nesting > CLOSURES_NESTED_MAX)
        return;
    if (die_scope(die, &scope))
        append_closure_numbers(&scope, nesting + 1, out);
    const char *number = name + strcspn(name, "#");
    buffer_append(out, number, strspn(number, "#0123456789"));
}

static void append_rust_suffix(Dwarf_Die *declaration, struct buffer *out)
{
    append_closure_numbers(declaration, 0, out);
    const char *types = strchr(dwarf_diename(declaration) ?: "", '<') ?: "";
    buffer_append_string(out, types);
    shorten_in_place(out, 0, SUFFIX_BYTES_MAX);
}

static void append_ada_name(const char *name, struct buffer *out)
{
    AUTO_FREE char *plain = strlen(name) <= NAME_BYTES_MAX ? ada_demangle(name, 0) : NULL;
    name = plain && plain[0] != '<' ? plain : name;
    shorten_append(out, name, strlen(name), NAME_BYTES_MAX);
}

/* GCC gives no mangled name to a C++ function that other files cannot call. */
static void spell_private(struct declarations *declarations, Dwarf_Die *declaration,
                          struct declared *found)
{
    AUTO_BUFFER struct buffer text = {0};
    const char *symbol = declarations->find_symbol(declarations->user, declaration);
    if (symbol)
        demangle_append(symbol, &text);
    else
        spell_name(declaration, &text);
    found->name = keep(declarations, &text);
    found->is_spelled = true;
    spell_parameters(declaration, &text);
    found->suffix = keep(declarations, &text);
}

static struct declared describe(struct declarations *declarations, Dwarf_Die *function,
                                Dwarf_Die *declaration)
{
    AUTO_BUFFER struct buffer text = {0};
    const char *mangled = die_mangled_name(function);
    struct declared found = {.name = mangled ?: die_string(function, DW_AT_name)};
    enum family family = family_of(function);
    family = family_of(declaration) == FAMILY_OTHER ? family : family_of(declaration);
    bool is_private = !die_attribute(function, DW_AT_external, &(Dwarf_Attribute){0});
    if (!found.name)
        return found;
    /* A lambda's position is on its type. */
    Dwarf_Die placed = *function;
    if (family == FAMILY_CXX && !mangled && die_number(function, DW_AT_decl_line) == 0)
        die_scope(declaration, &placed);
    uint64_t line = die_number(&placed, DW_AT_decl_line);
    if (mangled && demangle_has_hash(mangled)) {
        append_rust_suffix(declaration, &text);
        found.suffix = keep(declarations, &text);
    } else if (family == FAMILY_C && !mangled) {
        found.suffix = "";
    } else if (family == FAMILY_CXX && !mangled && is_private && line != 0) {
        spell_private(declarations, declaration, &found);
    } else if (family == FAMILY_SCOPED || family == FAMILY_ADA) {
        if (family == FAMILY_ADA)
            append_ada_name(found.name, &text);
        else
            spell_name(declaration, &text);
        found.name = keep(declarations, &text);
        found.is_spelled = true;
    }
    if (family == FAMILY_OTHER || (!is_private && !found.is_spelled))
        return found;
    /* Two functions of one file may have one name if it was put together here, or they are nested.
     */
    append_file(declarations, &placed, &text);
    if (text.length > 0 &&
        (found.is_spelled || (family == FAMILY_C && die_scope(declaration, &(Dwarf_Die){0}))))
        buffer_printf(&text, ":%" PRIu64, line);
    found.defined_in = text.length > 0 ? keep(declarations, &text) : NULL;
    return found;
}

struct declared declarations_find(struct declarations *declarations, Dwarf_Die *function)
{
    bool created = false;
    Dwarf_Die declaration = die_declaration(*function);
    struct declared *known =
        TABLE_INSERT(&declarations->known, declaration.addr, struct declared, &created);
    if (created)
        *known = describe(declarations, function, &declaration);
    return *known;
}

void declarations_clear(struct declarations *declarations)
{
    table_done(&declarations->known);
    table_done(&declarations->strings);
}
