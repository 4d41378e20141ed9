#include "daemon/code/runtime/runtimes.h"

extern const struct runtime go_runtime, hotspot_runtime, python_runtime, swift_runtime, v8_runtime;

/* Swift is last, since an async chain must end the stack. */
const struct runtime *const runtimes[] = {&go_runtime, &hotspot_runtime, &python_runtime,
                                          &v8_runtime, &swift_runtime,   NULL};
