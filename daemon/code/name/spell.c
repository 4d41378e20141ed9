#include "daemon/code/name/spell.h"

#include "daemon/code/name/demangle.h"
#include "proto/base/text.h"

#include <dwarf.h>

/* Of one name. It bounds the work on DWARF that refers to itself. */
#define PARTS_MAX 256

struct speller {
    struct buffer *out;
    int n_parts;
};

static void put_name(struct speller *speller, Dwarf_Die *die);

static const char *modifier_of(int tag)
{
    switch (tag) {
    case DW_TAG_const_type:
        return " const";
    case DW_TAG_volatile_type:
        return " volatile";
    case DW_TAG_restrict_type:
        return "";
    case DW_TAG_pointer_type:
        return "*";
    case DW_TAG_ptr_to_member_type:
        return "::*";
    case DW_TAG_reference_type:
        return "&";
    case DW_TAG_rvalue_reference_type:
        return "&&";
    case DW_TAG_array_type:
        return "[]";
    case DW_TAG_subroutine_type:
        return "()";
    default:
        return NULL;
    }
}

static void put_type_of(struct speller *speller, Dwarf_Die die)
{
    if (speller->n_parts++ > PARTS_MAX || !die_follow(&die, DW_AT_type)) {
        buffer_append_string(speller->out, "void");
        return;
    }
    const char *modifier = modifier_of(dwarf_tag(&die));
    if (modifier)
        put_type_of(speller, die);
    else
        put_name(speller, &die);
    buffer_append_string(speller->out, modifier ?: "");
}

static bool points_to_constant(Dwarf_Die die)
{
    for (int i = 0; i < DIE_NESTING_MAX && dwarf_tag(&die) != DW_TAG_pointer_type; i++)
        die_follow(&die, DW_AT_type);
    return die_follow(&die, DW_AT_type) && dwarf_tag(&die) == DW_TAG_const_type;
}

/* Returns whether FUNCTION is a constant member. */
static bool put_parameters(struct speller *speller, Dwarf_Die *function)
{
    bool is_constant = false;
    const char *separator = "";
    buffer_append_char(speller->out, '(');
    DIE_FOREACH_CHILD (parameter, function) {
        if (dwarf_tag(&parameter) != DW_TAG_formal_parameter || speller->n_parts > PARTS_MAX)
            continue;
        if (dwarf_hasattr(&parameter, DW_AT_artificial)) {
            is_constant |= points_to_constant(parameter);
            continue;
        }
        buffer_append_string(speller->out, separator);
        put_type_of(speller, parameter);
        separator = ", ";
    }
    buffer_append_char(speller->out, ')');
    return is_constant;
}

static bool find_call_operator(Dwarf_Die *type, Dwarf_Die *call)
{
    DIE_FOREACH_CHILD (member, type) {
        *call = member;
        if (text_after(dwarf_diename(call) ?: "", "operator()"))
            return true;
    }
    return false;
}

/* UINT64_MAX for anything but the type of a lambda. */
static uint64_t lambda_position(Dwarf_Die *type)
{
    Dwarf_Die call;
    int tag = dwarf_tag(type);
    if ((tag != DW_TAG_structure_type && tag != DW_TAG_class_type) || dwarf_diename(type) ||
        !find_call_operator(type, &call))
        return UINT64_MAX;
    return die_number(type, DW_AT_decl_line) << 32 | die_number(type, DW_AT_decl_column);
}

static unsigned count_lambdas_before(Dwarf_Die *scope, uint64_t position, int nesting)
{
    unsigned count = 0;
    DIE_FOREACH_CHILD (child, scope) {
        if (dwarf_tag(&child) == DW_TAG_lexical_block && nesting < DIE_NESTING_MAX)
            count += count_lambdas_before(&child, position, nesting + 1);
        count += lambda_position(&child) < position;
    }
    return count;
}

static void put_nameless(struct speller *speller, Dwarf_Die *die, Dwarf_Die *scope)
{
    Dwarf_Die call;
    if (dwarf_tag(die) == DW_TAG_namespace) {
        buffer_append_string(speller->out, "(anonymous namespace)");
    } else if (find_call_operator(die, &call)) {
        buffer_append_string(speller->out, "{lambda");
        put_parameters(speller, &call);
        buffer_printf(speller->out, "#%u}",
                      1 + count_lambdas_before(scope, lambda_position(die), 0));
    } else {
        buffer_append_string(speller->out, "{unnamed type}");
    }
}

static void put_scope(struct speller *speller, Dwarf_Die *scope)
{
    bool is_function = dwarf_tag(scope) == DW_TAG_subprogram;
    Dwarf_Die declaration = die_declaration(*scope);
    const char *mangled = is_function ? die_mangled_name(scope) : NULL;
    if (mangled) {
        demangle_append(mangled, speller->out);
        demangle_append_suffix(mangled, speller->out);
    } else {
        put_name(speller, scope);
        if (is_function && !dwarf_hasattr(&declaration, DW_AT_external) &&
            put_parameters(speller, &declaration))
            buffer_append_string(speller->out, " const");
    }
    buffer_append_string(speller->out, "::");
}

static void put_name(struct speller *speller, Dwarf_Die *die)
{
    Dwarf_Die declaration = die_declaration(*die);
    Dwarf_Die scope = declaration;
    if (speller->n_parts++ > PARTS_MAX)
        return;
    if (dwarf_tag(&declaration) != DW_TAG_base_type && die_scope(&declaration, &scope))
        put_scope(speller, &scope);
    else
        dwarf_diecu(&declaration, &scope, NULL, NULL);
    const char *name = die_string(die, DW_AT_name);
    if (name)
        shorten_append(speller->out, name, strlen(name), NAME_BYTES_MAX);
    else
        put_nameless(speller, &declaration, &scope);
}

void spell_name(Dwarf_Die *declaration, struct buffer *out)
{
    size_t start = out->length;
    put_name(&(struct speller){out}, declaration);
    shorten_in_place(out, start, NAME_BYTES_MAX);
}

void spell_parameters(Dwarf_Die *function, struct buffer *out)
{
    size_t start = out->length;
    if (put_parameters(&(struct speller){out}, function))
        buffer_append_string(out, " const");
    shorten_in_place(out, start, SUFFIX_BYTES_MAX);
}
