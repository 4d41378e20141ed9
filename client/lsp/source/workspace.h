/* The folders that the editor has open, and their files by name. Paths here are real ones. */
#pragma once

#include "proto/base/buffer.h"
#include "proto/base/table.h"

#define WORKSPACE_ENTRIES_MAX 500000

struct root {
    char *given; /* as the editor names it */
    char *real;
};

struct paths {
    const char **items;
    size_t count, capacity;
};

/* It starts zeroed. */
struct workspace {
    struct root *roots;
    size_t n_roots, roots_capacity;
    struct table prefixes; /* of text: for the start of a recorded path, the folder that it means */
    bool is_too_large;     /* to be searched */

    /* Private. */
    struct table by_name; /* of struct paths */
    struct table paths;
    bool is_listed;
};

/* A file that is not there keeps its path. The caller frees it. */
char *workspace_real_path(const char *path);
/* A relative PATH is from the first root. The caller frees it. */
char *workspace_absolute_path(const struct workspace *workspace, const char *path);
/* The way that the editor would spell PATH. The caller frees it. */
char *workspace_given_path(const struct workspace *workspace, const char *path);
/* What follows its root in PATH; null unless it has one. */
const char *workspace_relative_path(const struct workspace *workspace, const char *path);
/* What follows a folder of installed packages in PATH; null unless it has one. */
const char *workspace_packaged_path(const char *path);
/* Whether PATH is the user's own: under a root, but not in a hidden folder or one of packages. */
bool workspace_owns(const struct workspace *workspace, const char *path);

void workspace_add_root(struct workspace *workspace, const char *path);
/* A null PATH stands for all. */
void workspace_remove_root(struct workspace *workspace, const char *path);
void workspace_add_prefix(struct workspace *workspace, const char *recorded, const char *folder);
/* Returns whether that is news. */
bool workspace_add_file(struct workspace *workspace, const char *path);
/* Its own files that have this NAME, or null. */
const struct paths *workspace_namesakes(struct workspace *workspace, const char *name);
/* Has the folders listed anew when they are next needed. */
void workspace_forget_files(struct workspace *workspace);
void workspace_done(struct workspace *workspace);
