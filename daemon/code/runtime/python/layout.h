/* Where each version of CPython keeps things. None of it moves within a minor version. */
#pragma once

#include "daemon/ipc/runtimes.h"

enum python_lines {
    LINES_BY_START, /* 3.9 */
    LINES_BY_RANGE, /* 3.10 */
    LINES_LOCATIONS,
};

struct python_version {
    int minor;
    struct python_layout kernel;
    enum python_lines lines;
    __u8 first_line;
    __u8 code_size; /* without the bytecode, which from 3.11 on follows */
};

/* Null for one that is not known. */
const struct python_version *python_version_find(int minor);
