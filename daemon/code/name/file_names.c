#include "daemon/code/name/file_names.h"

#include "daemon/code/elf/inflate.h"
#include "daemon/code/elf/plt.h"
#include "daemon/code/name/demangle.h"
#include "daemon/code/name/folded.h"
#include "daemon/code/notes.h"
#include "daemon/host/budget.h"
#include "daemon/ipc/tracking.h"
#include "proto/base/text.h"

#include <errno.h>

static void open_mini_debug_info(struct file_names *names)
{
    int result = inflate_mini_debug_info(names->elf, &names->mini_image);
    names->mini = image_open(&(struct image){names->mini_image.data, names->mini_image.length});
    if (!names->mini && result != -ENOENT)
        notes_add(&names->naming->notes, "the MiniDebugInfo of %s is %s and was ignored",
                  names->module->path, result == -EFBIG ? "too large" : "damaged");
}

const struct fde_index *file_names_unwind_table(struct file_names *names)
{
    if (!names->has_functions)
        fde_index_init(&names->functions, names->elf);
    names->has_functions = true;
    return &names->functions;
}

/* In many kernels an exported function of the vDSO only jumps to a static one, which then has no
 * other name. */
static void add_jump_targets(struct file_names *names)
{
    struct symbols *symbols = &names->symbols;
    size_t count = symbols->count;
    for (size_t i = 0; i < count; i++) {
        uint64_t target = 0;
        if (!plt_follow_jump(names->elf, symbols->items[i].start, &target))
            continue;
        const struct fde *function = fde_index_find(file_names_unwind_table(names), target);
        if (function && function->start == target)
            symbols_add(symbols, (struct symbol){target, function->end, symbols->items[i].name});
    }
}

static void index_symbols(struct file_names *names)
{
    Elf *const files[] = {names->debug.dwarf.elf ?: names->debug.symbols.elf, names->elf,
                          names->mini};
    int result = 0;
    symbols_done(&names->symbols);
    table_done(&names->files_of_copies);
    ARRAY_FOREACH (elf, files, ARRAY_LENGTH(files))
        result = symbols_add_elf(&names->symbols, *elf) ?: result;
    if (result == -ENOMEM)
        notes_add(&names->naming->notes,
                  "the session is short of memory, so large symbol tables are read only in "
                  "part; " BUDGET_ADVICE);
    if (result < 0)
        notes_add(&names->naming->notes,
                  "the symbol table of %s is %s, so some of its functions have no names",
                  names->module->path, result == -EINVAL ? "damaged" : "too large");
    if (text_equal(names->module->name, VDSO_PATH) && !names->debug.dwarf.elf)
        add_jump_targets(names);
    if (names->lists_runtime_functions)
        names->runtime.hooks->list_functions(names->runtime.state, &names->symbols);
    symbols_sort(&names->symbols);
}

static void seek_source(struct file_names *names)
{
    if (!debug_files_seek(names->naming, &names->debug, names->module, names->elf))
        return;
    Elf *holder = names->debug.dwarf.elf ?: names->elf;
    if (source_is_in(holder))
        names->source = source_new(names->naming, holder, names->debug.alternate.elf, names->module,
                                   &names->symbols);
}

struct file_names *file_names_new(struct naming *naming, const struct module *module)
{
    struct file_names *names =
        XNEW(struct file_names, naming, module, image_open(&module->name_image));
    if (!names->elf) {
        notes_add(&naming->notes,
                  "%s is not an ELF file, or is damaged, so its frames have no names",
                  module->path);
        return names;
    }
    if (!sections_are_whole(names->elf))
        notes_add(&naming->notes,
                  "the section table of %s is missing or damaged, so names may be missing",
                  module->path);
    names->build_id = build_id_of(names->elf);
    names->runtime = runtime_detect(naming->runtimes, names->elf, module->path, &naming->notes);
    seek_source(names);
    if (!names->debug.dwarf.elf)
        open_mini_debug_info(names);
    index_symbols(names);
    return names;
}

void file_names_free(struct file_names *names)
{
    if (!names)
        return;
    source_free(names->source);
    fde_index_done(&names->functions);
    runtime_unbind(&names->runtime);
    symbols_done(&names->symbols);
    table_done(&names->files_of_copies);
    elf_end(names->mini);
    buffer_done(&names->mini_image);
    debug_files_done(&names->debug);
    free(names->build_id);
    elf_end(names->elf);
    free(names);
}

bool file_names_update(struct file_names *names)
{
    if (!names->elf || names->source)
        return false;
    const Elf *symbols = names->debug.symbols.elf;
    seek_source(names);
    if (!names->source && symbols == names->debug.symbols.elf)
        return false;
    index_symbols(names);
    return true;
}

/* A symbol without a size must not lend its name to the unnamed functions that follow it. */
static bool reaches(struct file_names *names, const struct symbol *symbol, uint64_t address)
{
    if (!symbol->is_sizeless)
        return true;
    const struct fde_index *table = file_names_unwind_table(names);
    return fde_index_find(table, address) == fde_index_find(table, symbol->start);
}

static bool find_stub(const struct file_names *names, uint64_t address, struct function_name *found)
{
    struct plt_stub stub;
    if (!plt_find(names->elf, address, &stub))
        return false;
    const struct symbol *resolver = symbols_find(&names->symbols, stub.resolver);
    const char *name = stub.symbol;
    if (!name && resolver && resolver->start == stub.resolver)
        name = resolver->name;
    *found = (struct function_name){name, stub.start, .is_stub = name != NULL};
    return true;
}

struct function_name file_names_function(struct file_names *names, uint64_t address)
{
    struct function_name found = {.start = address};
    found.name = runtime_find_function(names->runtime, address, &found.start);
    found.is_verbatim = found.name != NULL;
    if (found.name || find_stub(names, address, &found))
        return found;
    const struct symbol *symbol = symbols_find(&names->symbols, address);
    if (symbol && reaches(names, symbol, address))
        return (struct function_name){symbol->name, symbol->start, .symbol = symbol};
    const struct fde *function = fde_index_find(file_names_unwind_table(names), address);
    return (struct function_name){.start = function ? function->start : address};
}

size_t file_names_places(struct file_names *names, uint64_t address,
                         struct source_place places[INLINE_DEPTH_MAX + 1])
{
    size_t count = runtime_find_places(names->runtime, address, places);
    const struct symbol *symbol = symbols_find(&names->symbols, address);
    /* DWARF tells of only one of the functions that were folded together. */
    if (count > 0 || plt_holds(names->elf, address) ||
        (symbol && folded_is(&names->symbols, symbol)))
        return count;
    return source_find(names->source, address, places);
}

/* A copy such as f.cold is local even if f is not. */
static const char *file_of_copy(const struct symbols *symbols, const struct symbol *copy,
                                size_t length)
{
    const char *file = symbol_file(copy);
    ARRAY_FOREACH (symbol, symbols->items, symbols->count) {
        if (strncmp(symbol->name, copy->name, length) != 0 || symbol->name[length] != '\0')
            continue;
        if (text_equal(symbol_file(symbol), symbol_file(copy)))
            return symbol_file(copy);
        file = symbol_file(symbol) ? file : NULL;
    }
    return file;
}

const char *file_names_private_to(struct file_names *names, const struct symbol *symbol)
{
    size_t length = demangle_base_length(symbol->name);
    if (!symbol_file(symbol) || symbol->name[length] == '\0')
        return symbol_file(symbol);
    bool created = false;
    const char **file = TABLE_INSERT(&names->files_of_copies, symbol, const char *, &created);
    if (created)
        *file = file_of_copy(&names->symbols, symbol, length);
    return *file;
}

bool file_names_list_runtime_functions(struct file_names *names)
{
    names->lists_runtime_functions = names->runtime.hooks && names->runtime.hooks->list_functions;
    if (names->lists_runtime_functions)
        index_symbols(names);
    return names->lists_runtime_functions;
}
