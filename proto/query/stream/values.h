/* Checks the values of the members that a reader uses, so that no view has to. */
#pragma once

#include "proto/base/error.h"
#include "proto/base/json/span.h"
#include "proto/wire/format.h"

/* The members that the decoder reads in every record that is no definition, and those that a stack
 * may lack, for which a search would pass all its frames. */
enum common_member {
    COMMON_NONE,
    COMMON_TIME,
    COMMON_WHO,
    COMMON_TRIGGER,
    COMMON_WEIGHT,
    COMMON_USTACK,
    COMMON_KSTACK,
    COMMON_FLAGS,
    COMMON_BASE,
    COMMON_COUNT,
};

/* Also that LINE is a JSON object. Members that are unknown may hold anything. Sets those of COMMON
 * that it has, to save another pass. */
int values_check(enum record_type type, struct span line, struct span common[COMMON_COUNT],
                 struct error *error);
int values_check_encoding(struct span line, struct error *error);
