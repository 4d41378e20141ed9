/* Opening files on behalf of the session's creator. */
#pragma once

#include "daemon/capturer/capturer.h"
#include "daemon/host/root.h"

/* An opener, whose USER is the capturer. For a restricted session it uses the creator's ids and no
 * capability, so a link leads only to what they could read themselves. Every path that a client, a
 * worker or a target chose goes through here. */
int creator_open(void *user, const struct root *root, const char *path);

/* The root folder as the creator sees it, for paths in the configuration; ours if they have gone.
 * The caller does not own it. */
struct root *creator_root(struct capturer *capturer);
