/* Tells running programs that their <kperf/kdebug.h> events are wanted, by setting the probe in
 * each file of the target that has one, which raises its semaphore. */
#pragma once

#include "daemon/capturer/track/tracker.h"
#include "proto/base/error.h"

#define MARKED_FILES_MAX 256

void markers_select(void);
/* Returns once the files that are mapped now have been dealt with. */
int markers_arm(struct error *error);
void markers_on_mapping(const struct tracked_mapping *mapping);
/* Tells the user of a program that died of emitting an event. */
void markers_report(void);
/* Lets go of the files that the target no longer maps. */
void markers_prune(void);
