/* Recognises the files whose threads name their queues: libdispatch, and users of <kperf/queue.h>.
 */
#pragma once

#include "daemon/code/module/module.h"
#include "daemon/ipc/sampling.h"

/* The address is the module's own. The kind is QUEUE_SOURCE_NONE for any other file. */
struct queue_source queue_file_inspect(struct notes *notes, struct module *module);
