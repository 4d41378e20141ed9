/* The daemon's log. */
#pragma once

#include "proto/util/memory.h"

#include <syslog.h>

void log_message(int priority, const char *format, ...) PRINTF_LIKE(2);
