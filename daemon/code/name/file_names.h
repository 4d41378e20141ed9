/* Everything that can name the code of one ELF file, in the order of trust: its runtime's own
 * table, the PLT, symbol tables, DWARF, and last the unwind table, which only says where functions
 * start. */
#pragma once

#include "daemon/code/elf/fde.h"
#include "daemon/code/elf/symbols.h"
#include "daemon/code/name/debug_file.h"
#include "daemon/code/name/source.h"
#include "proto/base/buffer.h"

struct file_names {
    struct naming *naming;
    const struct module *module;
    Elf *elf; /* null if the module is not ELF */
    char *build_id;
    struct debug_files debug;
    struct buffer mini_image; /* MiniDebugInfo */
    Elf *mini;
    struct symbols symbols;
    struct runtime_binding runtime;
    struct source *source;
    struct fde_index functions;
    bool has_functions;
    struct table files_of_copies;
    bool lists_runtime_functions;
};

struct function_name {
    const char *name;            /* as the linker knows it; null if there is none */
    uint64_t start;              /* the address itself if nothing says where its function starts */
    bool is_stub;                /* it only leads to NAME */
    bool is_verbatim;            /* NAME is not to be demangled */
    const struct symbol *symbol; /* null unless NAME is that of a symbol of a file */
};

struct file_names *file_names_new(struct naming *naming, const struct module *module);
void file_names_free(struct file_names *names);
/* Tries again for debug files that the client fetches. Returns whether there are new names. */
bool file_names_update(struct file_names *names);

struct function_name file_names_function(struct file_names *names, uint64_t address);
/* As source_find(). */
size_t file_names_places(struct file_names *names, uint64_t address,
                         struct source_place places[INLINE_DEPTH_MAX + 1]);
/* The source file that SYMBOL's function is private to; null if it is not, or if that is unknown.
 */
const char *file_names_private_to(struct file_names *names, const struct symbol *symbol);
/* Makes symbols of the functions that only the runtime's own table has. False if it has none. */
bool file_names_list_runtime_functions(struct file_names *names);
const struct fde_index *file_names_unwind_table(struct file_names *names);

/* Whether its runtime gives the names and lines of all its functions. */
static inline bool file_names_has_own_table(const struct file_names *names)
{
    return names->runtime.hooks && names->runtime.hooks->find_function;
}
