/* Checks the values of the members that a reader uses, so that no view has to. */
#pragma once

#include "proto/base/error.h"
#include "proto/base/json/span.h"
#include "proto/wire/format.h"

/* The members that the decoder reads in the records of which there are many. */
enum known_member {
    KNOWN_NONE,
    KNOWN_ID,
    KNOWN_TIME,
    KNOWN_WHO,
    KNOWN_TRIGGER,
    KNOWN_WEIGHT,
    KNOWN_USTACK,
    KNOWN_KSTACK,
    KNOWN_SAMPLE_DETAIL, /* any of those that profile_read_sample() looks for */
    KNOWN_FLAGS,
    KNOWN_END,
    KNOWN_BASE,
    KNOWN_SHARED,
    KNOWN_FRAMES,
    KNOWN_COUNT,
};

/* What the check has read, to save another pass. Set the storage of the first member. */
struct values {
    struct span_numbers frames;
    uint32_t present; /* a bit for each enum known_member */
    struct span texts[KNOWN_COUNT];
    uint64_t numbers[KNOWN_COUNT];
};

static inline bool values_have(const struct values *values, enum known_member member)
{
    return values->present >> member & 1;
}

/* For a member that is absent, these give a null text and 0. */
static inline struct span values_text(const struct values *values, enum known_member member)
{
    return values_have(values, member) ? values->texts[member] : (struct span){0};
}

static inline uint64_t values_number(const struct values *values, enum known_member member)
{
    return values_have(values, member) ? values->numbers[member] : 0;
}

/* Also that LINE is a JSON object. Members that are unknown may hold anything. */
int values_check(enum record_type type, struct span line, struct values *values,
                 struct error *error);
int values_check_encoding(struct span line, struct error *error);
