/* Finds the function that a user has named. */
#pragma once

#include "proto/query/rows.h"

/* WANTED is a label; or, if that tells it from all others, a name without its parameters, its file
 * or its template arguments, with "#2" for the second heaviest of that name. Fills FOUND, which
 * starts zeroed, with its row in each measure. */
int function_look_up(const struct profile *profile, const char *wanted, const struct filter *filter,
                     struct rows *found, struct error *error);
