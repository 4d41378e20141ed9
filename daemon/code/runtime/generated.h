/* Generated code is read after the sample, when other code may have taken its place. */
#pragma once

#include "daemon/code/module/remote.h"
#include "daemon/ipc/raw.h"

bool generated_follows_call(struct remote *remote, uint64_t address);
/* Whether the code at IP is seen to be other than at the time of RAW. IP is the sample's own, or a
 * return address. */
bool generated_was_replaced(struct remote *remote, const struct raw_capture *raw, uint64_t ip);
