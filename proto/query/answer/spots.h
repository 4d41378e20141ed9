/* Where in one function its samples are: at which lines, or at which addresses. */
#pragma once

#include "proto/query/rows.h"

/* Fills SPOTS, which starts zeroed, with the rows of FUNCTION that are in its measure: by file and
 * line, or BY_ADDRESS by module and address. An address's self includes that of the calls that are
 * inlined there, since it is one instruction. */
void spots_find(const struct profile *profile, const struct row *function, bool by_address,
                bool credits_program, struct rows *spots);
