#include "daemon/code/name/source.h"

#include "daemon/code/elf/inflate.h"
#include "daemon/code/name/declared.h"
#include "daemon/code/name/die.h"
#include "daemon/code/name/folded.h"
#include "daemon/code/name/ranges.h"
#include "daemon/code/name/split.h"
#include "daemon/code/notes.h"
#include "daemon/host/budget.h"
#include "proto/base/duration.h"
#include "proto/base/table.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <errno.h>

#define NESTING_MAX 128

struct dwarf_file {
    Elf *elf;
    struct inflated inflated;
    struct dwarf_view view;
    Dwarf *dwarf; /* null while asleep */
};

struct unit {
    Dwarf_Die contents; /* the unit itself, or the one that it is the skeleton of */
    uint64_t split_base;
    struct ranges functions;
};

/* libdw's own lookups need .debug_aranges, which clang leaves out, and walk a whole unit for each
 * address. So units are indexed here if an address is not in that table, and a unit's functions
 * when it is first used. */
struct source {
    struct naming *naming;
    const char *path;
    const struct symbols *symbols;
    struct dwarf_file main;
    struct dwarf_file alternate;
    bool is_unusable;
    bool is_damaged;
    bool has_units;
    struct ranges units;
    struct table opened;
    struct unit *unit; /* that is being searched */
    struct splits splits;
    struct declarations declarations;
};

bool source_is_in(Elf *elf)
{
    return section_named(elf, ".debug_info").handle || section_named(elf, ".zdebug_info").handle;
}

static const char *find_symbol(void *user, Dwarf_Die *declaration)
{
    const struct source *source = user;
    ARRAY_FOREACH (function, source->unit->functions.items, source->unit->functions.count) {
        if (die_declaration(function->die).addr != declaration->addr)
            continue;
        const struct symbol *symbol = symbols_find(source->symbols, function->start);
        if (symbol && symbol->start == function->start && !folded_is(source->symbols, symbol))
            return symbol->name;
    }
    return NULL;
}

struct source *source_new(struct naming *naming, Elf *elf, Elf *alternate,
                          const struct module *module, const struct symbols *symbols)
{
    struct source *source = XNEW(struct source, naming, module->path, symbols, .main.elf = elf,
                                 .alternate.elf = alternate);
    source->splits = (struct splits){naming, module, source->main.inflated.parts};
    source->declarations = (struct declarations){find_symbol, source};
    return source;
}

static void report_damage(struct source *source)
{
    source->is_damaged = true;
    notes_add(&source->naming->notes,
              "the debug information of %s is damaged, so lines and inlined calls are missing; "
              "rebuild or reinstall it",
              source->path);
}

static int open_file(struct naming *naming, struct dwarf_file *file)
{
    int result = inflated_load(&file->inflated, file->elf, &naming->inflated_bytes);
    if (file->inflated.was_compressed)
        dwarf_view_open(&file->view, file->inflated.parts);
    if (result == 0)
        file->dwarf = dwarf_begin_elf(file->view.elf ?: file->elf, DWARF_C_READ, NULL);
    return result ?: file->dwarf ? 0 : -EINVAL;
}

static void shut_file(struct naming *naming, struct dwarf_file *file)
{
    dwarf_end(TAKE(file->dwarf));
    dwarf_view_close(&file->view);
    inflated_unload(&file->inflated, &naming->inflated_bytes);
}

void source_sleep(struct source *source)
{
    TABLE_FOREACH (struct unit, unit, &source->opened)
        free(unit->functions.items);
    table_done(&source->opened);
    splits_close(&source->splits);
    declarations_clear(&source->declarations);
    free(source->units.items);
    source->units = (struct ranges){0};
    source->has_units = false;
    shut_file(source->naming, &source->main);
    shut_file(source->naming, &source->alternate);
}

void source_free(struct source *source)
{
    if (!source)
        return;
    source_sleep(source);
    free(source);
}

static void attach_alternate(struct source *source)
{
    if (open_file(source->naming, &source->alternate) == 0)
        dwarf_setalt(source->main.dwarf, source->alternate.dwarf);
    else
        notes_add(&source->naming->notes,
                  "the dwz file of %s is damaged or too large, so inlined calls are missing",
                  source->path);
}

static bool wake(struct source *source)
{
    if (source->main.dwarf || source->is_unusable)
        return !source->is_unusable;
    int result = open_file(source->naming, &source->main);
    if (result == 0 && source->alternate.elf)
        attach_alternate(source);
    if (result == 0)
        return true;
    source_sleep(source);
    source->is_unusable = true;
    if (result == -EFBIG)
        notes_add(&source->naming->notes,
                  "the compressed debug information of %s is too large to unpack, so it has no "
                  "lines; run `objcopy --decompress-debug-sections` on it",
                  source->path);
    else if (result == -ENOMEM)
        notes_add(&source->naming->notes,
                  "the session is short of memory, so %s has no lines; " BUDGET_ADVICE,
                  source->path);
    else
        report_damage(source);
    return false;
}

static void index_units(struct source *source)
{
    if (source->has_units)
        return;
    source->has_units = true;
    Dwarf_Die die;
    Dwarf_CU *unit = NULL;
    int result;
    while ((result = dwarf_get_units(source->main.dwarf, unit, &unit, NULL, NULL, &die, NULL)) ==
           0) {
        if (dwarf_tag(&die) == DW_TAG_invalid)
            report_damage(source);
        ranges_add(&source->units, &die, 0);
    }
    if (result < 0 || !unit)
        report_damage(source);
    ranges_sort(&source->units);
}

bool source_check(struct source *source)
{
    if (wake(source))
        index_units(source);
    return !source->is_unusable && !source->is_damaged;
}

static bool find_unit(struct source *source, uint64_t address, Dwarf_Die *unit)
{
    if (!source->has_units && dwarf_addrdie(source->main.dwarf, address, unit) &&
        range_seek(&(struct range_cursor){unit}, address))
        return true;
    index_units(source);
    const struct range *range = ranges_find(&source->units, address);
    if (range)
        *unit = range->die;
    return range != NULL;
}

bool source_covers(struct source *source, uint64_t address)
{
    return wake(source) && find_unit(source, address, &(Dwarf_Die){0});
}

static bool may_hold_functions(Dwarf_Die *die)
{
    int tag = dwarf_tag(die);
    return tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_module ||
           tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_lexical_block;
}

static void index_functions(struct unit *unit, Dwarf_Die *parent, int nesting)
{
    DIE_FOREACH_CHILD (die, parent) {
        if (dwarf_tag(&die) == DW_TAG_subprogram)
            ranges_add(&unit->functions, &die, unit->split_base);
        if (nesting < NESTING_MAX && may_hold_functions(&die))
            index_functions(unit, &die, nesting + 1);
    }
}

/* Makes it the one that is being searched. */
static struct unit *open_unit(struct source *source, Dwarf_Die *die)
{
    bool created = false;
    struct unit *unit = source->unit =
        TABLE_INSERT(&source->opened, die->addr, struct unit, &created);
    if (created) {
        if (splits_find(&source->splits, die, &unit->contents))
            dwarf_lowpc(die, &unit->split_base);
        else
            unit->contents = *die;
        index_functions(unit, &unit->contents, 0);
        ranges_sort(&unit->functions);
    }
    source->declarations.skeleton = unit->contents.addr != die->addr ? *die : (Dwarf_Die){0};
    return unit;
}

/* Moves SCOPE to its child that holds ADDRESS. */
static bool descend(const struct unit *unit, Dwarf_Die *scope, uint64_t address)
{
    DIE_FOREACH_CHILD (die, scope) {
        int tag = dwarf_tag(&die);
        if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
            range_seek(&(struct range_cursor){&die, unit->split_base}, address)) {
            *scope = die;
            return true;
        }
    }
    return false;
}

static void find_call_site(Dwarf_Die *unit, Dwarf_Die *call, struct source_place *place)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    Dwarf_Files *files = NULL;
    if (dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &number) == 0)
        place->line = (uint32_t)number;
    if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &number) == 0 &&
        dwarf_getsrcfiles(unit, &files, NULL) == 0)
        place->file = dwarf_filesrc(files, number, NULL, NULL);
}

static size_t find_scopes(struct source *source, Dwarf_Die *unit, uint64_t address,
                          Dwarf_Die scopes[INLINE_DEPTH_MAX + 1])
{
    const struct range *function = ranges_find(&open_unit(source, unit)->functions, address);
    if (!function)
        return 0;
    Dwarf_Die scope = function->die;
    size_t count = 0;
    scopes[count++] = scope;
    while (count <= INLINE_DEPTH_MAX && descend(source->unit, &scope, address))
        if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine &&
            (die_string(&scope, DW_AT_name) || die_mangled_name(&scope)))
            scopes[count++] = scope;
    return count;
}

size_t source_find(struct source *source, uint64_t address,
                   struct source_place places[INLINE_DEPTH_MAX + 1])
{
    Dwarf_Die *unit = &(Dwarf_Die){0};
    if (!source || !wake(source) || !find_unit(source, address, unit))
        return 0;
    Dwarf_Lines *lines = NULL;
    size_t n_lines = 0;
    if (dwarf_hasattr(unit, DW_AT_stmt_list) && dwarf_getsrclines(unit, &lines, &n_lines) != 0)
        report_damage(source);
    const char *folder = die_string(unit, DW_AT_comp_dir);
    places[0] = (struct source_place){.folder = folder};
    Dwarf_Line *line = dwarf_getsrc_die(unit, address);
    int number = 0;
    if (line && dwarf_lineno(line, &number) == 0) {
        places[0].file = dwarf_linesrc(line, NULL, NULL);
        places[0].line = number;
    }

    Dwarf_Die scopes[INLINE_DEPTH_MAX + 1];
    size_t count = find_scopes(source, unit, address, scopes);
    for (size_t i = 0; i < count; i++) {
        if (i > 0) {
            places[i] = (struct source_place){.folder = folder};
            find_call_site(unit, &scopes[count - i], &places[i]);
        }
        places[i].function = declarations_find(&source->declarations, &scopes[count - 1 - i]);
    }
    return count ?: 1;
}

/* GCC may cut a function in two, and then inline one part in the other, as called from its own
 * declaration. */
static bool is_part_of_call(Dwarf_Die *call)
{
    return die_number(call, DW_AT_call_line) == die_number(call, DW_AT_decl_line) &&
           die_number(call, DW_AT_call_column) == die_number(call, DW_AT_decl_column);
}

static void visit_call(struct source *source, Dwarf_Die *unit, Dwarf_Die *call,
                       const struct inlined_visitor *visitor)
{
    struct range_cursor first = {call, open_unit(source, unit)->split_base};
    Dwarf_Addr entry = 0;
    if (dwarf_entrypc(call, &entry) != 0)
        entry = range_next(&first) ? first.start : 0;
    if (is_part_of_call(call) || !ranges_find(&source->unit->functions, entry))
        return;
    struct declared function = declarations_find(&source->declarations, call);
    visitor->visit(visitor->user, &function, entry);
}

static void visit_inlined(struct source *source, Dwarf_Die *unit, Dwarf_Die *parent, int nesting,
                          const struct inlined_visitor *visitor)
{
    DIE_FOREACH_CHILD (die, parent) {
        bool is_call = dwarf_tag(&die) == DW_TAG_inlined_subroutine;
        if (is_call && visitor->may_want(visitor->user, die_string(&die, DW_AT_name) ?: ""))
            visit_call(source, unit, &die, visitor);
        if (nesting < NESTING_MAX && (is_call || may_hold_functions(&die)))
            visit_inlined(source, unit, &die, nesting + 1, visitor);
    }
}

bool source_visit_inlined(struct source *source, const struct inlined_visitor *visitor,
                          uint64_t deadline)
{
    Dwarf_Die unit;
    if (!source || !wake(source))
        return true;
    for (Dwarf_CU *each = NULL;
         dwarf_get_units(source->main.dwarf, each, &each, NULL, NULL, &unit, NULL) == 0;) {
        if (clock_now() > deadline)
            return false;
        visit_inlined(source, &unit,
                      splits_has_other_half(&unit) ? &open_unit(source, &unit)->contents : &unit, 0,
                      visitor);
    }
    return true;
}
