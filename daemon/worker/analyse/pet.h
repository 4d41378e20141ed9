/* Turns PET's sightings of waiting threads into samples. A wait is written when it is first seen,
 * at ever longer intervals while it lasts, and when it ends, each time with the weight since the
 * time before. So the stream grows with what changes, and not with threads times rounds. */
#pragma once

#include "daemon/ipc/raw.h"

/* Ignores the kinds that are not PET's. */
void pet_on_record(const struct raw_header *record);
/* Writes the weight that is still held, at the end of the stream. */
void pet_finish(void);
