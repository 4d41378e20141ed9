#include "daemon/code/runtime/runtimes.h"

extern const struct runtime go_runtime, swift_runtime;

const struct runtime *const runtimes[] = {&go_runtime, &swift_runtime, NULL};
