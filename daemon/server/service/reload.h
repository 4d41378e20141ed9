/* Puts the settings in force, at start and when asked to read them again. */
#pragma once

#include "daemon/server/service/settings.h"

void reload_apply(const struct settings *settings);
/* As settings_load(), but as an errand, since a file or a group's lookup may block. PATH must last.
 * If the file is bad, the old settings stay. */
void reload_begin(const char *path, bool optional);
/* A reload that is under way has no effect, and no other begins. */
void reload_stop(void);
