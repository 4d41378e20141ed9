/* TARGET on the command line. */
#pragma once

#include "client/cli/command.h"
#include "proto/base/json/tree.h"

/* -p, --unit, --cgroup, -a, -d, --wait and --buffer-size: what every live command takes. */
extern const struct option_spec target_options[];

bool target_is_given(const struct arguments *arguments);
/* Replaces CONFIG's target with the command line's, if that has one other than a command. */
int target_apply(const struct arguments *arguments, json_object *config, struct error *error);
/* Makes the held process PID the target. */
void target_set_launched(json_object *config, pid_t pid);
