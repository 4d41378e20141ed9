/* Answers a worker's requests for a process's memory. It looks at none of what it reads. */
#pragma once

#include "daemon/ipc/reader.h"

/* Returns when the worker hangs up, asks for too much, or the process is no longer the caller's to
 * read. PROC is its folder in /proc, or -1 if anything may be read. */
void reader_serve(int worker, int memory, int proc);
