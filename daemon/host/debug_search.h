/* Finds the debug file that the worker asks for, and checks that it is one. */
#pragma once

#include "daemon/host/root.h"
#include "daemon/ipc/lookup.h"

/* Where the debug files of one mapped file are sought. */
struct debug_search {
    const char *mapped_path; /* null if it is no file */
    struct opener opener;
    const struct root *target_root;
    const struct root *host_root;
};

/* Returns the status. *PATH, which the caller frees, is where it looked; *FD is set if found. */
enum lookup_status debug_search_find(const struct debug_search *search,
                                     const struct lookup_request *request, char **path, int *fd);
