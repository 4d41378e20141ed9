/* Finding things in an ELF file's sections. A null Elf has none. */
#pragma once

#include <gelf.h>
#include <stdbool.h>
#include <stdint.h>

#include "proto/base/memory.h"

struct section {
    Elf_Scn *handle; /* null before the first, and if there is none */
    GElf_Shdr header;
    const char *name;
};

struct note {
    GElf_Nhdr header;
    const char *name;
    const char *contents;
    size_t offset; /* of those, in the section */
    size_t next;
};

/* For these three, the last argument starts zeroed. */
bool section_next(Elf *elf, struct section *section);
bool section_next_of_type(Elf *elf, uint32_t type, struct section *section);
bool section_next_note(const struct section *section, struct note *note);
/* Reads entry INDEX of a symbol table, and returns its name; null past the end. */
const char *section_symbol(Elf *elf, const struct section *table, size_t index, GElf_Sym *symbol);
/* Finds a symbol that the file defines for others. A file without that name costs little. */
bool section_find_export(Elf *elf, const char *name, GElf_Sym *symbol);
/* These two pass over sections that have no contents in this file. */
struct section section_named(Elf *elf, const char *name);
struct section section_at(Elf *elf, uint64_t address);
/* As they are in the file; empty if the section does not lie within it. */
struct bytes section_bytes(Elf *elf, const struct section *section);
/* What the file holds from ADDRESS to the end of its section. */
struct bytes bytes_at(Elf *elf, uint64_t address);
/* Whether there is a section table, and every section lies within the file. */
bool sections_are_whole(Elf *elf);

/* These give hex, or null if there is no id. The caller frees it. */
char *build_id_of(Elf *elf);
char *build_id_format(const void *bytes, ssize_t size);
