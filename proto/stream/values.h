/* Checks the values of the members that a reader uses, so that no view has to. */
#pragma once

#include "proto/json/span.h"
#include "proto/stream/format.h"
#include "proto/util/error.h"

/* LINE is a valid JSON object. Members that are unknown may hold anything. */
int values_check(enum record_type type, struct span line, struct error *error);
int values_check_encoding(struct span line, struct error *error);
