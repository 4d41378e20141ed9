/* Tells running programs that their <kperf/kdebug.h> events are wanted, by setting the probe in
 * each file of the target that has one, which raises its semaphore. */
#pragma once

#include "daemon/capturer/bpf/events/ask.h"
#include "daemon/capturer/bpf/events/attachment.h"
#include "daemon/capturer/capturer.h"
#include "daemon/capturer/track/tracker.h"
#include "proto/base/error.h"

#define MARKED_FILES_MAX 256

struct markers {
    struct capturer *capturer;
    struct asker *asker;
    struct attachments *attachments;
    struct table seen; /* by file id */
    size_t n_marked;
    bool listening;
};

void markers_select(struct markers *markers);
/* Returns once the files that are mapped now have been dealt with. */
int markers_arm(struct markers *markers, struct error *error);
void markers_on_mapping(struct markers *markers, const struct tracked_mapping *mapping);
/* The handler of its asker, whose USER it is. */
void markers_on_answer(void *user, const struct probe_answer *answer);
/* Tells the user of a program that died of emitting an event. */
void markers_report(struct markers *markers);
/* Lets go of the files that the target no longer maps. */
void markers_prune(struct markers *markers);
