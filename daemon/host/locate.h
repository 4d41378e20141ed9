/* Finds the very file that a process has mapped, whatever has happened to its path since. */
#pragma once

#include "daemon/host/root.h"

#include <stdint.h>
#include <sys/types.h>

struct mapped_file {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    uint64_t inode; /* 0 for anonymous memory */
    const char *path;
    uint64_t time; /* when it was known to be mapped; 0 for now */
    bool is_code;
    /* If this mapping lies among the parts of another file, as a copy of that file's code would,
     * one of those parts. Only maps_read() sets it. */
    const struct mapped_file *anchor;
};

/* A descriptor of the file, which may be O_PATH. PROC is the /proc folder of the process that
 * mapped it, or negative if that has gone. The target chose the path, so OPENER decides with
 * whose rights it is followed. */
int locate_mapped_file(struct opener opener, int proc, const struct root *root,
                       const struct mapped_file *mapped);
