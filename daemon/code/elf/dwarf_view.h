/* A made-up ELF file through which libdw reads DWARF sections that lie anywhere in memory. */
#pragma once

#include "proto/base/memory.h"

#include <libelf.h>

/* The sections that naming reads. */
enum dwarf_part {
    PART_INFO,
    PART_ABBREV,
    PART_LINE,
    PART_LINE_STR,
    PART_STR,
    PART_ADDR,
    PART_ARANGES,
    PART_RANGES,
    PART_RNGLISTS,
    PART_STR_OFFSETS,
    PART_CU_INDEX,
    PART_COUNT,
};

/* Which of them a section is, compressed or split or not; or -1. */
int dwarf_part_of(const char *section_name);

struct dwarf_view {
    Elf *elf;
    struct view_file *file;
};

/* What PARTS point to must outlast the view. */
void dwarf_view_open(struct dwarf_view *view, const struct bytes parts[PART_COUNT]);
void dwarf_view_close(struct dwarf_view *view);
