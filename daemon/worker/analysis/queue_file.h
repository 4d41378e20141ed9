/* Recognises the files whose threads name their queues: libdispatch, and users of <kperf/queue.h>.
 */
#pragma once

#include "daemon/abi/sampling.h"
#include "daemon/worker/module.h"

/* The address is the module's own. The kind is QUEUE_SOURCE_NONE for any other file. */
struct queue_source queue_file_inspect(struct module *module);
