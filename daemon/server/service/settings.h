/* The daemon's configuration file. docs/service.md describes it. */
#pragma once

#include "daemon/server/access/policy.h"
#include "proto/base/json/tree.h"

#define SETTINGS_DEFAULT_PATH "/etc/kperf/kperfd.json"
#define SETTINGS_SIZE_MAX (1 * MIB)
#define STANDING_SESSIONS_MAX 16

struct settings {
    struct policy policy;
    json_object *sessions; /* valid configurations with distinct names; may be null */
    bool has_history;      /* one of them has */
};

/* A null PATH gives the defaults, and so does a missing file if it is OPTIONAL. */
int settings_load(struct settings *settings, const char *path, bool optional, struct error *error);
/* Whether a daemon with this folder, which may be null, can apply them. */
int settings_check_state(const struct settings *settings, const char *state_folder,
                         struct error *error);
void settings_done(struct settings *settings);
