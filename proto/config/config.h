/* Makes a configuration from the JSON object that users write, and compares two. */
#pragma once

#include "proto/config/types.h"

/* TREE is not changed; null stands for every default. */
int config_new(json_object *tree, struct config **config, struct error *error);
int config_new_from_text(const char *text, size_t length, struct config **config,
                         struct error *error);
/* BASE with the top-level keys of CHANGES replaced. A null value removes its key. */
int config_new_changed(const struct config *base, json_object *changes, struct config **config,
                       struct error *error);
void config_free(struct config *config);

static inline void config_release(struct config **config)
{
    config_free(*config);
}
#define AUTO_CONFIG CLEANUP(config_release)

/* Whether top-level KEY has the same value in both. */
bool config_key_equal(const struct config *left, const struct config *right, const char *key);
/* The first top-level key that differs and cannot change while a session runs, or null. */
const char *config_frozen_difference(const struct config *running, const struct config *wanted);
