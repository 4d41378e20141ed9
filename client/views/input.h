/* A view's input at the terminal: the options that filter it, and what is said about it. */
#pragma once

#include "client/cli/command.h"
#include "proto/query/input.h"

/* Without --frames, an output that is for programs KEEPS_ALL, and any other shows the language. */
extern const struct option_spec frames_options[];
int frames_from_arguments(const struct arguments *arguments, bool keeps_all,
                          enum frames_shown *shown, struct error *error);

/* It reads frames_options too. */
extern const struct option_spec filter_options[];
int filter_from_arguments(const struct arguments *arguments, bool keeps_all_frames,
                          struct filter *filter, struct error *error);

/* The measure for a view that can show only one. Says on standard error what that leaves out. */
const struct measure *input_one_measure(const struct input *input);
/* Says on standard error why a recording without samples has none. */
void input_explain_no_samples(const struct input *input);
/* Writes the quality line to standard error, after a warning if the filter left nothing. */
void input_print_quality(const struct input *input);
