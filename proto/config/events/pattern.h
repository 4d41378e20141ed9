/* What selects an event, in the form that the kernel side judges. It includes this file too. */
#pragma once

#include "proto/wire/event_ids.h"

#include <linux/types.h>

#define CONDITION_TERMS_MAX 8

/* The arguments come first, from 0. */
enum condition_field {
    FIELD_RESULT = EVENT_ARGUMENTS,
    FIELD_DURATION,
    FIELD_COUNT,
};

/* A term holds if the field stands to its value in any of these ways. */
enum comparison {
    COMPARE_LESS = 0x1,
    COMPARE_EQUAL = 0x2,
    COMPARE_GREATER = 0x4,
    COMPARE_SHARES_BITS = 0x8,
};

enum term_reading {
    READ_UNSIGNED,
    READ_SIGNED,
    READ_INT, /* the low half, signed: the high half of an int's register is undefined */
};

struct condition_term {
    __u64 value;
    __u8 field;
    __u8 comparisons;
    __u8 reading;
    __u8 follows_or; /* otherwise it follows &&, which binds more tightly */
};

struct event_pattern {
    __u32 mask;
    __u32 values[2]; /* either may match: a syscall has another number in 32-bit programs */
    __u32 n_terms;
    struct condition_term terms[CONDITION_TERMS_MAX];
};
