#include "daemon/worker/worker.h"

struct setup worker_setup;
