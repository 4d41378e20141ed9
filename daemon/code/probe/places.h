/* Finds in an ELF file the places where a probe must be set, for the capturer. */
#pragma once

#include "daemon/ipc/channel.h"

/* Acts on the messages of daemon/ipc/probes.h, and ignores any other. */
void places_on_message(struct message *message);
