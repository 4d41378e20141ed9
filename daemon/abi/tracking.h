/* Raw records about the life of mapped files, from the capturer's tracker to the worker's. */
#pragma once

#include "daemon/abi/raw.h"

enum {
    RAW_FILE_FORGOTTEN = RAW_UNWIND_BASE, /* no later record uses its id */
    RAW_FILE_REWRITTEN,                   /* what the worker has mapped is another file now */
};

struct raw_file {
    struct raw_header header;
    __u32 file;
};
