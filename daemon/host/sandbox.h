/* Leaves the calling process able only to compute and to use the descriptors that it is given. */
#pragma once

#include "proto/base/error.h"

/* Call it while there is one thread. */
int sandbox_enter(struct error *error);
/* The same, but it stays the user that it is, and may use that user's files. */
int sandbox_enter_with_files(struct error *error);
