/* The runtimes that compile code as they run, and what makes each name it in a perf map. */
#pragma once

#include "daemon/ipc/lookup.h"

struct jit_advice {
    const char *files[3];   /* what the names of its program or library begin with */
    const char *map_advice; /* what makes it write a perf map */
    const char *stack_flag; /* what makes its code keep frame pointers; null if it always does */
    const char *exit_flag;  /* what makes it write the map at exit; null if it writes as it runs */
    const char *map_flag;   /* how the flags begin that make it write one as it runs */
    bool always_generates;
};

const struct jit_advice *jit_advice_for(const struct jit_process *process);
/* PROCESS has mapped PATH. The first such file that is a runtime's decides its advice. */
void jit_advice_recognise(struct jit_process *process, const char *path);
