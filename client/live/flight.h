/* Runs a session as a flight recorder: nothing is streamed, and files are written as triggers come.
 * If none does, the last of the run is written at its end. */
#pragma once

#include "client/cli/command.h"
#include "client/live/saver.h"

/* --ring, --save-on and --hold-off. */
extern const struct option_spec flight_options[];

/* Adds those options to CONFIG. */
int flight_apply(const struct arguments *arguments, json_object *config, struct error *error);
bool flight_has_triggers(json_object *config);
/* As live_run(). SAVER is open, and OWNS_STDOUT is as in struct live. */
int flight_run(const struct arguments *arguments, json_object *config, struct saver *saver,
               bool owns_stdout, struct error *error);
