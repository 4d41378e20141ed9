/* Private copies of what a target may change before the worker has read it. A program that was
 * built today is likely to be overwritten by the next build, and one from a package is not. */
#pragma once

#include "proto/base/duration.h"
#include "proto/base/memory.h"

#include <stdbool.h>
#include <sys/stat.h>

#define SNAPSHOT_AGE_MAX (24 * 3600)
#define SNAPSHOT_BYTES_MAX (8 * MIB)
#define SNAPSHOTS_BYTES_MAX (48 * MIB)

struct snapshots {
    size_t total_bytes;
};

/* A copy of FD, which has STATUS. -ESTALE if the file changed meanwhile, and another error if it
 * is too old or too large to be copied. */
int snapshot_of_file(struct snapshots *snapshots, int fd, const struct stat *status);
/* Takes the copy of a file of SIZE bytes off the total. */
void snapshot_forget(struct snapshots *snapshots, size_t size);
bool snapshot_is_crowded(struct snapshots *snapshots);

/* A copy of a range of the memory of the process whose /proc folder is PROC. */
int snapshot_of_memory(int proc, uint64_t start, uint64_t end);
