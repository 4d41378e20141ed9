/* `doctor -p`: what each module of a process offers a profiler, and how to get the rest. */
#pragma once

#include "proto/base/error.h"

#include <sys/types.h>

/* Prints the report to standard output. */
int doctor_process(pid_t pid, struct error *error);
