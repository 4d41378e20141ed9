/* Finds the very file that a process has mapped, whatever has happened to its path since. */
#pragma once

#include "daemon/capture/files/root.h"

#include <stdint.h>
#include <sys/types.h>

struct mapped_file {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    dev_t device;
    uint64_t inode; /* 0 for anonymous memory */
    const char *path;
    uint64_t time; /* when it was known to be mapped; 0 for now */
};

/* An O_PATH descriptor of the file. PROC is the /proc folder of the process that mapped it, or
 * negative if that has gone. */
int files_locate(int proc, struct root *root, const struct mapped_file *mapped);
/* Opens for reading what the O_PATH descriptor PATH_FD names, if that is a regular file. */
int files_reopen(int path_fd);
