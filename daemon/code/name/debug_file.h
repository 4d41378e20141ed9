/* Finds the separate files that hold a module's debug information, and checks that they are its. */
#pragma once

#include "daemon/code/module/module.h"
#include "daemon/code/name/naming.h"

struct debug_file {
    struct image image;
    Elf *elf; /* null if there is none */
    char *path;
};

enum debug_stage {
    DEBUG_UNSOUGHT,
    DEBUG_SEARCHED, /* on this machine */
    DEBUG_FETCHED,  /* the client has sent a file, good or bad */
};

struct debug_files {
    struct debug_file symbols;   /* one that has a symbol table and no DWARF */
    struct debug_file dwarf;     /* only if the module has none itself */
    struct debug_file alternate; /* what dwz moved out of either */
    enum debug_stage dwarf_stage;
    enum debug_stage alternate_stage;
};

/* Looks for what ELF, the module's own image, lacks. Returns false while a file is being fetched.
 * It may be called again, and then only asks the client. */
bool debug_files_seek(struct naming *naming, struct debug_files *files, const struct module *module,
                      Elf *elf);
void debug_files_done(struct debug_files *files);
