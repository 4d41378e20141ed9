/* Puts a question to the capturer, and waits for the answer. */
#pragma once

#include "daemon/ipc/lookup.h"

/* The result lasts until the next call. NAME may be null. The caller closes *FD, which is -1 unless
 * a file came. */
const struct lookup_result *ask_capturer(enum lookup_place place, uint64_t subject,
                                         const char *name, bool in_host, int *fd);
