/* Looks up tracepoints. Where tracefs is not mounted, it uses a mount that nobody else can see. */
#pragma once

#include "daemon/ipc/probes.h"

/* Opens NAME at its top. */
int tracefs_open(const char *name, int flags);
/* ARGUMENTS become the first of its fields that are numbers. */
int tracefs_find(const char *system, const char *name, uint64_t *id,
                 struct probe_argument arguments[EVENT_ARGUMENTS], struct error *error);
