/* The runtimes that kperfd knows. */
#pragma once

#include "daemon/code/module/runtime.h"

/* It ends in null. */
extern const struct runtime *const runtimes[];
