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
    __u32 name_key;  /* of the one signpost that matches; 0 for any event */
    __u32 n_terms;
    struct condition_term terms[CONDITION_TERMS_MAX];
};

/* The first argument of a syscall's end. */
static inline __u64 event_errno(__s64 result)
{
    const __s64 highest = 4095;
    return result < 0 && result >= -highest ? -result : 0;
}

static inline int term_is_met_by(const struct condition_term *term, __u64 left)
{
    __u64 right = term->value;
    if (term->reading == READ_INT)
        left = (__s64)(__s32)left;
    if (term->comparisons & COMPARE_SHARES_BITS)
        return (left & right) != 0;
    if (left == right)
        return term->comparisons & COMPARE_EQUAL;
    int is_less = term->reading == READ_UNSIGNED ? left < right : (__s64)left < (__s64)right;
    return term->comparisons & (is_less ? COMPARE_LESS : COMPARE_GREATER);
}

/* A signpost's name is hashed in pieces, each of which is a string that is padded with zeros. */
#define NAME_PIECE_WORDS 8
#define NAME_PIECE_LENGTH (NAME_PIECE_WORDS * sizeof(__u64) - 1)

static inline __u64 name_hash_piece(__u64 hash, const __u64 words[NAME_PIECE_WORDS])
{
    for (__u32 i = 0; i < NAME_PIECE_WORDS; i++)
        hash = (hash ^ words[i] ^ hash >> 32) * 0x9e3779b97f4a7c15ULL;
    return hash;
}

static inline __u32 name_key_of_hash(__u64 hash)
{
    return hash >> 32 | 1;
}

/* What an entry takes from an event beside its arguments. Each is a field plus one, or 0. */
struct event_extras {
    __u8 weight;
    __u8 string;
    __u8 string_length;
};
