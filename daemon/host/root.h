/* Held descriptors of targets' root folders, so that a path still resolves as its process saw it
 * after that process has gone. Processes with the same root share one. */
#pragma once

#include <stddef.h>

struct root;

/* The root of the process whose /proc folder is PROC; null if it has gone. Null is a valid root
 * everywhere below, in which nothing can be found. */
struct root *root_of_process(int proc);
struct root *root_ref(struct root *root);
void root_unref(struct root *root);
size_t root_count(void);

/* An O_PATH descriptor for PATH, which cannot escape ROOT. */
int root_resolve(const struct root *root, const char *path);
