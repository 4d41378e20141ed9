/* Opening files on behalf of the session's creator. */
#pragma once

#include "daemon/host/root.h"

/* Opens the regular file at PATH under ROOT for reading, or returns a negative errno. For a
 * restricted session it uses the creator's ids and no capability, so a link leads only to what they
 * could read themselves. Every path that a client, a worker or a target chose goes through here. */
int creator_open(const struct root *root, const char *path);

/* The root folder as the creator sees it, for paths in the configuration; ours if they have gone.
 * The caller does not own it. */
struct root *creator_root(void);
