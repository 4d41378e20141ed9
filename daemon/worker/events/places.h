/* Finds in an ELF file the places where a probe must be set, for the capturer. */
#pragma once

#include "daemon/link/channel.h"

/* Acts on the messages of daemon/link/probes.h, and ignores any other. */
void places_on_message(struct message *message);
