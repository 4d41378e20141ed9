/* Held descriptors of targets' root folders, so that a path still resolves as its process saw it
 * after that process has gone. Processes with the same root share one. */
#pragma once

#include <stddef.h>

#include "proto/base/table.h"

struct root;

/* It starts zeroed. */
struct roots {
    struct table table;
};

/* The root of the process whose /proc folder is PROC; null if it has gone. Null is a valid root
 * everywhere below, in which nothing can be found. */
struct root *root_of_process(struct roots *roots, int proc);
struct root *root_of_self(struct roots *roots);
struct root *root_ref(struct root *root);
void root_unref(struct root *root);

/* An O_PATH descriptor for PATH, which cannot escape ROOT. */
int root_resolve(const struct root *root, const char *path);

/* Opens the regular file at PATH under ROOT for reading, with somebody's rights, or returns a
 * negative errno. */
struct opener {
    int (*open)(void *user, const struct root *root, const char *path);
    void *user;
};
/* The one with the caller's own rights. */
int root_open(void *unused, const struct root *root, const char *path);
/* Opens for reading what the O_PATH descriptor PATH_FD names, if that is a regular file. */
int path_reopen(int path_fd);
