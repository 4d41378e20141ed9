/* Standing sessions: those that the configuration file keeps running. */
#pragma once

#include "proto/base/json/tree.h"

/* Makes the standing sessions match CONFIGS, which may be null. One whose configuration has not
 * changed goes on undisturbed, and keeps what its ring holds. */
void standing_apply(json_object *configs);
/* Restarts none from now on. */
void standing_done(void);
