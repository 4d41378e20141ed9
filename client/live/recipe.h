/* Turns the options that say what to sample into a configuration. */
#pragma once

#include "client/cli/command.h"
#include "proto/base/json/tree.h"

#define DEFAULT_FREQUENCY 1000

/* -F, --wall, --take, --depth, --defer, --on, --weight, --max-rate, --trace, --stalls and --config.
 */
extern const struct option_spec recipe_options[];
/* --probe-everywhere. */
extern const struct option_spec probe_options[];

/* *CONFIG is set, and the caller's, even on failure. */
int recipe_build(const struct arguments *arguments, json_object **config, struct error *error);
/* The same, with FREQUENCY as the default of -F. */
int recipe_build_at(const struct arguments *arguments, uint64_t frequency, json_object **config,
                    struct error *error);
int recipe_apply_buffer_size(const struct arguments *arguments, json_object *config,
                             struct error *error);
/* Call it once CONFIG has all its events. */
int recipe_apply_probe_options(const struct arguments *arguments, json_object *config,
                               struct error *error);
/* Adds a timer that takes user stacks alone. */
void recipe_add_stack_timer(json_object *config, uint64_t frequency);
/* Asks for the stalls over the duration that OPTION gives, or over the default. */
int recipe_add_stalls(const struct arguments *arguments, const char *option, json_object *config,
                      struct error *error);
