/* Where one of a probe's arguments is. The kernel side includes this file too. */
#pragma once

#include <linux/types.h>

enum calling_convention {
    CONVENTION_C,
    CONVENTION_GO, /* whose stacks also move */
};

enum argument_source {
    ARGUMENT_NONE,
    ARGUMENT_CONSTANT, /* the displacement itself */
    ARGUMENT_CONTEXT,  /* at `base` in the saved registers, or in a tracepoint's record */
    ARGUMENT_MEMORY,   /* at register `base` + register `index` * scale + displacement */
    ARGUMENT_SOURCE_COUNT,
};

struct probe_argument {
    __s64 displacement;
    __u16 base;
    __u16 index;
    __u8 scale; /* 0 if there is no index */
    __u8 source;
    __u8 size;
    __u8 is_signed;
};
