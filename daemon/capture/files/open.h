/* Opens the files that targets map, as early as possible, and hands each to the worker once. */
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
};

/* Where an announced file was first seen. */
struct file_origin {
    struct root *root;
    char *path;
};

/* The id under which the worker knows the file, or 0 if it could not be opened. PROC is the /proc
 * folder of the process that mapped it, or negative if that has gone. */
uint32_t files_announce(int proc, struct root *root, const struct mapped_file *mapped);
const struct file_origin *files_origin(uint32_t id);

/* Opens for reading what the O_PATH descriptor PATH_FD names, if that is a regular file. */
int files_reopen(int path_fd);
