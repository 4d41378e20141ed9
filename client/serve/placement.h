/* What a cgroup's path says about its processes. */
#pragma once

#include <limits.h>

/* Each is empty if the path does not say. */
struct placement {
    char unit[NAME_MAX + 1];      /* of the system's manager, as for --unit */
    char container[NAME_MAX + 1]; /* the innermost */
};

/* PATH is as in /proc/PID/cgroup. */
void placement_from_path(const char *path, struct placement *placement);
/* Where every process of the unit NAME is. */
void placement_from_unit(const char *name, struct placement *placement);
