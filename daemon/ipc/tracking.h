/* What the capturer's tracker and the worker's share about mapped files. */
#pragma once

#include "daemon/ipc/raw.h"
#include "proto/base/memory.h"
#include "proto/base/text.h"

#define VDSO_PATH "[vdso]"
#define DELETED_SUFFIX " (deleted)"
/* Where the kernel runs probed instructions. */
#define PROBE_PAGE_PREFIX "[uprobes"

enum {
    RAW_FILE_FORGOTTEN = RAW_TRACKING_BASE, /* no later record uses its id */
    RAW_FILE_REWRITTEN,                     /* what the worker has mapped is another file now */
    RAW_COPIED_CODE,
    RAW_WRITES_MAP, /* the process was told to name its generated code */
};

struct raw_file {
    struct raw_header header;
    __u32 file;
};

/* Follows the RAW_MAPPING of code that lies among the parts of FILE. Tools that move a program onto
 * huge pages put a copy of its code where the original was. */
struct raw_copied_code {
    struct raw_header header;
    __u64 start;
    __u64 end;
    __u64 anchor_start; /* these three are of one of those parts */
    __u64 anchor_offset;
    __u32 anchor_is_code;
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

/* "jit-PID.dump", which may have been deleted. */
static inline bool path_is_jit_dump(const char *path)
{
    const char *pid = text_after(basename(path), "jit-");
    return pid && text_after(pid + strspn(pid, "0123456789"), ".dump");
}
