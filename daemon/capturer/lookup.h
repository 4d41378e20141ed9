/* Finds the debug files, perf maps and kernel symbols that the worker asks for. */
#pragma once

#include "daemon/ipc/channel.h"

/* Answers one untrusted request on HELPER_FD_FILES. */
void lookup_answer(const struct message *message);
