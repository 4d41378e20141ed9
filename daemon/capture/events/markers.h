/* Tells running programs that their <kperf/kdebug.h> events are wanted, by raising the semaphore in
 * each file of the target that has one. */
#pragma once

#include "daemon/capture/tracker.h"
#include "proto/util/error.h"

#define MARKED_FILES_MAX 256

void markers_select(void);
/* Returns once the files that are mapped now have been dealt with. */
int markers_arm(struct error *error);
void markers_on_mapping(const struct tracked_mapping *mapping);
/* Lets go of the files that the target no longer maps. */
void markers_prune(void);
