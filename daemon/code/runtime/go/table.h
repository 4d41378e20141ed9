/* The table of functions and lines that every Go program carries for its own tracebacks, stripped
 * or not. This reads the layout of Go 1.18 and later. */
#pragma once

#include "daemon/code/elf/sections.h"
#include "daemon/code/elf/symbols.h"
#include "daemon/code/module/runtime.h"

bool go_built(Elf *elf);
/* Null if ELF has none, or one in a layout that its own contents do not bear out. It points
 * into ELF, and the caller frees it. */
struct go_table *go_table_open(Elf *elf);
bool go_table_has_inlined_calls(const struct go_table *table);
size_t go_table_word_size(const struct go_table *table);
/* The function that holds ADDRESS, and its START; null if there is none. TABLE may be null. */
const char *go_table_function(const struct go_table *table, uint64_t address, uint64_t *start);
void go_table_list(const struct go_table *table, struct symbols *symbols);
/* How far the stack pointer is below the return address at ADDRESS; negative if unknown. */
int32_t go_table_frame_size(const struct go_table *table, uint64_t address);
/* As the hook find_places(). */
size_t go_table_find(const struct go_table *table, uint64_t address,
                     struct source_place places[INLINE_DEPTH_MAX + 1]);
