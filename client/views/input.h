/* What is said at the terminal about a view's input. */
#pragma once

#include "client/views/filters.h"
#include "proto/query/input.h"

/* The measure for a view that can show only one. Says on standard error what that leaves out. */
const struct measure *input_one_measure(const struct input *input);
/* Says on standard error why a recording without samples has none. */
void input_explain_no_samples(const struct input *input);
/* Writes the quality line to standard error, after any warnings about the filter. */
void input_print_quality(struct input *input);
