/* What only the client can do for a configuration's events. */
#pragma once

#include "proto/json/tree.h"

/* Makes the paths of probes absolute, and if a command is about to be launched and its own events
 * are wanted, tells it so through the environment. What is wrong is left for the daemon to say. */
void events_prepare(json_object *config, bool launches);
