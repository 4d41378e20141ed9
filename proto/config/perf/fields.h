/* The layout of perf_event_attr and the names of its values. */
#pragma once

#include "proto/base/buffer.h"

#include <stdbool.h>

/* Up to the end of config4. */
#define ATTR_SIZE_KNOWN 144

/* An attribute as the kernel reads it: zero beyond its size. */
struct attr_view {
    uint8_t bytes[ATTR_SIZE_KNOWN];
    uint32_t size;
};

enum attr_notation {
    NOTATION_BIT,
    NOTATION_DECIMAL,
    NOTATION_HEX,
    NOTATION_CHOICE,
    NOTATION_FLAGS,
    NOTATION_SIZE,
    NOTATION_CONFIG,
    NOTATION_PRECISION,
};

struct attr_names {
    const char *prefix;
    const char *const *words; /* by value, or by bit for a set of flags */
    size_t n_words;
};

/* What decides whether a field is in force. */
enum attr_condition {
    WHEN_ALWAYS,
    WHEN_NOT_ZERO,
    WHEN_FREQUENCY,
    WHEN_WATERMARK,
    WHEN_BREAKPOINT,
    WHEN_BRANCH_STACK,
    WHEN_USER_STACK,
    WHEN_CLOCK,
};

struct attr_field {
    const char *name;
    uint16_t first_bit;
    uint8_t n_bits;
    enum attr_notation notation;
    const struct attr_names *names;
    enum attr_condition condition;
    bool negated; /* it is the other member of a union */
};

/* In the order of the structure, so type, size and config come first. */
extern const struct attr_field attr_fields[];
extern const size_t n_attr_fields;
#define ATTR_SHORT_FIELDS 3

extern const struct attr_names attr_size_names;
extern const struct attr_names attr_hardware_names;
extern const struct attr_names attr_software_names;
extern const struct attr_names attr_cache_names;
extern const struct attr_names attr_cache_operation_names;
extern const struct attr_names attr_cache_result_names;
extern const char *const attr_precision_meanings[4];

uint32_t attr_view_type(const struct attr_view *view);
uint64_t attr_field_value(const struct attr_field *field, const struct attr_view *view);
bool attr_field_is_in_force(const struct attr_field *field, const struct attr_view *view);
