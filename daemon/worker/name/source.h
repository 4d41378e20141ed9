/* Source lines and inlined calls, from DWARF. */
#pragma once

#include <libelf.h>
#include <stdint.h>

#define INLINE_DEPTH_MAX 32

/* Its strings last as long as the struct source. Any of them may be null. */
struct source_place {
    const char *function; /* mangled, where DWARF has that form */
    const char *folder;   /* what a relative file is relative to */
    const char *file;
    uint32_t line;
};

/* Null if ELF has no DWARF. */
struct source *source_open(Elf *elf);
/* Fills PLACES, innermost call first, and returns how many. The last is the real function. */
size_t source_find(struct source *source, uint64_t address,
                   struct source_place places[INLINE_DEPTH_MAX + 1]);
