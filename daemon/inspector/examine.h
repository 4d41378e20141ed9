/* Reads one module as a session's worker would, in a sandboxed child. So a file that crashes or
 * hangs a library costs only its own row. */
#pragma once

#include "daemon/code/module/module.h"
#include "daemon/host/perf_map_site.h"
#include "daemon/host/root.h"
#include "proto/base/buffer.h"

#define EXAMINE_SECONDS_MAX 60

enum extent {
    EXTENT_NONE,
    EXTENT_SOME,
    EXTENT_ALL,
};

struct findings {
    uint8_t unwind_tables; /* each an enum extent */
    uint8_t symbols;
    uint8_t lines;
    uint32_t n_jit_names;
    struct runtime_facts runtime; /* it has no title unless the file is a language's */
};

struct inspected_process {
    int proc;
    const struct root *root;
    const struct root *host_root;
    struct perf_map_site site;
    int dump; /* its jitdump, or -1 */
    int tmp;
    bool names_generated_code; /* one of its files is a runtime that does */
    char *package_lists;       /* for package_of_file() */
};

/* Appends each of the notes that a session would give to NOTES, with its terminator. Returns false
 * if the child did not finish. */
bool examine(const struct inspected_process *process, struct module *module,
             struct findings *findings, struct buffer *notes);
