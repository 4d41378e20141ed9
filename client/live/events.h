/* What only the client can do for a configuration's events. */
#pragma once

#include "proto/base/json/tree.h"

/* Makes the paths of probes absolute, and if COMMAND is about to be launched and its own events are
 * wanted, tells it so through the environment. Fails only if a probe would kill COMMAND: all else
 * that is wrong is left for the daemon to say. */
int events_prepare(json_object *config, char *const *command, struct error *error);
