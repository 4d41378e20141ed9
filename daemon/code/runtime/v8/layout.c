#include "daemon/code/runtime/v8/layout.h"

#include "daemon/code/bytes.h"
#include "daemon/code/elf/sections.h"
#include "proto/base/text.h"

#define PREFIX "v8dbg_"
#define NOT_FOUND (-1)
/* With compressed pointers, as in Electron, it is less. */
#define PLAIN_NUMBER_SHIFT 31

/* A name may go on with the member's type, which varies. Of two rows that match, the later counts.
 */
static const struct {
    enum v8_constant constant;
    const char *name;
} names[] = {
    {V8_TYPE_SHARED, "type_SharedFunctionInfo__"},
    {V8_TYPE_SCOPE, "type_ScopeInfo__"},
    {V8_TYPE_SCRIPT, "type_Script__"},
    {V8_TYPE_ODDBALL, "type_Oddball__"},
    {V8_TYPE_INSTRUCTIONS, "type_Code__"},
    {V8_TYPE_INSTRUCTIONS, "type_InstructionStream__"},
    {V8_CLOSURE_SHARED, "class_JSFunction__shared__"},
    {V8_SHARED_SCOPE, "class_SharedFunctionInfo__name_or_scope_info__"},
    {V8_SHARED_SCRIPT, "class_SharedFunctionInfo__script_"},
    {V8_SCOPE_FIRST_LOCAL, "scopeinfo_idx_first_vars"},
    {V8_NUMBER_SHIFT, "SmiShiftSize"},
    {V8_OPTIMISED_LITERALS, "DeoptimizationDataLiteralArrayIndex"},
    {V8_OPTIMISED_SHARED, "DeoptimizationDataSharedFunctionInfoIndex"},
    {V8_OPTIMISED_SHARED, "DeoptimizationDataWrappedSharedFunctionInfoIndex"},
    {V8_OPTIMISED_INLINED, "DeoptimizationDataInliningPositionsIndex"},
};

static const struct v8_build known_builds[] = {
    /* Node.js 18, which does not publish these three. */
    {10,
     2,
     {[V8_OPTIMISED_LITERALS] = 2, [V8_OPTIMISED_SHARED] = 6, [V8_OPTIMISED_INLINED] = 7},
     {128, 0, 16, 24, 40}},
    {11, 3, .code = {16, 8, 16, 24, 56}},                                          /* 20 */
    {12, 4, .code = {32, 8, 8, 16, 52}},                                           /* 22 */
    {13, 6, .code = {32, 8, 8, 16, 56, .wraps_shared = true, .has_maglev = true}}, /* 24 */
};

/* A constant that is 0 has no bytes in the file. */
static int32_t value_of(Elf *elf, const GElf_Sym *symbol)
{
    return (int32_t)bytes_number(bytes_at(elf, symbol->st_value), 0, sizeof(int32_t));
}

static void read_table(Elf *elf, uint32_t type, int32_t values[ARRAY_LENGTH(names)])
{
    struct section table = {0};
    GElf_Sym symbol;
    const char *name = NULL;
    if (!section_next_of_type(elf, type, &table))
        return;
    for (size_t i = 0; (name = section_symbol(elf, &table, i, &symbol)); i++)
        for (size_t row = 0; text_after(name, PREFIX) && row < ARRAY_LENGTH(names); row++)
            if (text_after(name + strlen(PREFIX), names[row].name))
                values[row] = value_of(elf, &symbol);
}

static bool read_constants(Elf *elf, uint32_t table, struct v8_build *build)
{
    int32_t values[ARRAY_LENGTH(names)];
    ARRAY_FOREACH (value, values, ARRAY_LENGTH(values))
        *value = NOT_FOUND;
    read_table(elf, table, values);
    for (size_t row = 0; row < ARRAY_LENGTH(names); row++)
        if (values[row] != NOT_FOUND)
            build->constants[names[row].constant] = values[row];
    ARRAY_FOREACH (constant, build->constants, V8_CONSTANT_COUNT)
        if (*constant <= 0 || *constant > UINT16_MAX)
            return false;
    return true;
}

bool v8_build_read(Elf *elf, struct v8_build *build, bool *is_known)
{
    GElf_Sym major;
    GElf_Sym minor;
    if (!section_find_export(elf, "_ZN2v88internal7Version6major_E", &major) ||
        !section_find_export(elf, "_ZN2v88internal7Version6minor_E", &minor))
        return false;
    *build = (struct v8_build){value_of(elf, &major), value_of(elf, &minor)};
    ARRAY_FOREACH (known, known_builds, ARRAY_LENGTH(known_builds))
        if (known->major == build->major && known->minor == build->minor)
            *build = *known;
    /* Some builds do not export them all. */
    *is_known =
        build->code.header_bytes != 0 && gelf_getclass(elf) == ELFCLASS64 &&
        (read_constants(elf, SHT_DYNSYM, build) || read_constants(elf, SHT_SYMTAB, build)) &&
        build->constants[V8_NUMBER_SHIFT] == PLAIN_NUMBER_SHIFT;
    return true;
}
