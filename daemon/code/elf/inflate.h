/* Unpacks an ELF file's debug information. libdw would do it with zlib, to every section and
 * without a limit; this is three times as fast, passes over what naming does not read, knows zstd
 * too, and can give the memory back. */
#pragma once

#include "daemon/code/elf/dwarf_view.h"
#include "daemon/code/elf/image.h"
#include "daemon/code/elf/sections.h"
#include "proto/base/buffer.h"

/* For one file, and for all that are open together. */
#define INFLATED_FILE_MAX (128 * MIB)
#define INFLATED_TOTAL_MAX (256 * MIB)
#define MINI_DEBUG_INFO_MAX (64 * MIB)

struct inflated {
    struct bytes parts[PART_COUNT];
    struct image image;  /* holds those that were compressed */
    bool was_compressed; /* any section, so libdw must not be given the file itself */
};

/* TOTAL counts the bytes of all that are loaded. Returns -EFBIG beyond a limit, -ENOMEM beyond the
 * budget, or -EINVAL if the data is damaged. */
int inflated_load(struct inflated *inflated, Elf *elf, size_t *total);
void inflated_unload(struct inflated *inflated, size_t *total);

/* Unpacks the small ELF file of symbols that ELF has in .gnu_debugdata; -ENOENT if it has none. */
int inflate_mini_debug_info(Elf *elf, struct buffer *contents);
