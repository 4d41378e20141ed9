/* Gives each runtime its turn at a stack, around the walk of the native frames. */
#pragma once

#include "daemon/code/unwind/walk.h"

/* Once for each capture, before it is walked. */
void splice_prepare(struct walk *walk);
/* After each walk. */
void splice_runtimes(struct walk *walk);
/* Whether what the runtimes read of the process was right. If not, the walk must be made again. */
bool splice_confirm(struct walk *walk);
