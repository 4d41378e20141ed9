/* The options that choose what a view shows, and what is said when they leave nothing. */
#pragma once

#include "client/cli/command.h"
#include "proto/query/selection.h"

/* Those that every view takes; two kinds that need a recording; and those that need its samples. */
extern const struct option_spec stack_options[];
extern const struct option_spec interval_options[];
extern const struct option_spec window_options[];
extern const struct option_spec sample_options[];

/* Without --frames, an output that is for programs KEEPS_ALL_FRAMES, and any other shows the
 * language. SAMPLES says that the command has sample_options, and so that its --pid is no target.
 */
int filter_from_arguments(const struct arguments *arguments, bool keeps_all_frames, bool samples,
                          struct filter *filter, struct error *error);
/* FROM and TO are options, with their dashes. */
int filter_read_window(const struct arguments *arguments, const char *from, const char *to,
                       struct filter *filter, struct error *error);

/* WARNINGS are terminated messages. */
void filters_print_warnings(const struct buffer *warnings);
/* Warns of what the window lacks, and of each criterion that nothing has met. */
void filters_explain(struct selection *selection);
