/* What the capturer's tracker and the worker's share about mapped files. */
#pragma once

#include "daemon/ipc/raw.h"
#include "proto/base/memory.h"
#include "proto/base/text.h"

#define VDSO_PATH "[vdso]"
/* Where the kernel runs probed instructions. */
#define PROBE_PAGE_PREFIX "[uprobes"

enum {
    RAW_FILE_FORGOTTEN = RAW_UNWIND_BASE, /* no later record uses its id */
    RAW_FILE_REWRITTEN,                   /* what the worker has mapped is another file now */
};

struct raw_file {
    struct raw_header header;
    __u32 file;
};

/* Shared anonymous memory and memfds have paths, and runtimes generate code in them. */
static inline bool path_is_memory(const char *path)
{
    static const char *const prefixes[] = {"//anon", "/memfd:", "/dev/zero", "/anon_hugepage",
                                           "/SYSV"};
    ARRAY_FOREACH (prefix, prefixes, ARRAY_LENGTH(prefixes))
        if (strncmp(path, *prefix, strlen(*prefix)) == 0)
            return true;
    return path[0] != '/' && !text_equal(path, VDSO_PATH) && !text_after(path, PROBE_PAGE_PREFIX);
}
