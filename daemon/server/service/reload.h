/* Puts the settings in force, at start and when asked to read them again. */
#pragma once

#include "daemon/server/service/settings.h"
#include "daemon/server/service/standing.h"

/* Set the server, and leave the rest zeroed. */
struct reloader {
    struct standing standing;
    struct errand *latest;
    bool has_stopped;
};

void reload_apply(struct reloader *reloader, const struct settings *settings);
/* As settings_load(), but as an errand, since a file or a group's lookup may block. PATH must last.
 * If the file is bad, the old settings stay. */
void reload_begin(struct reloader *reloader, const char *path, bool optional);
/* A reload that is under way has no effect, no other begins, and no standing session is restarted.
 */
void reload_stop(struct reloader *reloader);
