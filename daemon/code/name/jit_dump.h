/* The names and lines in a jitdump, the binary log of generated code that some runtimes write for
 * perf. A runtime only appends to it. A zeroed one is empty. */
#pragma once

#include "daemon/code/module/runtime.h"
#include "daemon/code/name/perf_map.h"

struct jit_dump {
    struct perf_map names;
    struct perf_map lines; /* each entry's name is its line and the index of its file */
    struct table file_indexes;
    const char **files;
    size_t n_files;
    size_t files_capacity;
    size_t file_bytes;
    size_t offset;       /* of the first record that has not been read */
    size_t lines_offset; /* of the record of lines for the code that comes next, or 0 */
    bool is_damaged;
    bool has_damaged_lines;
};

/* Reads the whole records of FILE that are new, which may be any bytes. Lines are left out from
 * half of BYTES_MAX on, and names from all of it. */
void jit_dump_read(struct jit_dump *dump, struct bytes file, size_t bytes_max);
size_t jit_dump_bytes(const struct jit_dump *dump);
/* Whether ADDRESS has a line. PLACE lasts until jit_dump_done(). */
bool jit_dump_find_line(const struct jit_dump *dump, uint64_t address, struct source_place *place);
void jit_dump_done(struct jit_dump *dump);
