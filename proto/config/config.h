/* A session's configuration: the JSON object that users write, checked and in typed form. */
#pragma once

#include "proto/base/json/tree.h"
#include "proto/config/sampling.h"
#include "proto/config/stalls.h"
#include "proto/config/tracing.h"
#include "proto/wire/model.h"

#define CONFIG_TEXT_MAX (64 * KIB)
#define CONFIG_NAME_MAX 128
#define TARGET_PIDS_MAX 128
#define STACK_BYTES_MIN (4 * KIB)
#define STACK_BYTES_DEFAULT (512 * KIB)
#define STACK_BYTES_MAX (8 * MIB)
#define BUFFER_BYTES_MIN (64 * KIB)
#define BUFFER_BYTES_DEFAULT (32 * MIB)
#define BUFFER_BYTES_MAX (1024 * MIB)

struct target_config {
    enum target_kind kind;
    uint32_t pids[TARGET_PIDS_MAX]; /* in the creator's namespace */
    size_t n_pids;
    const char *unit;
    const char *cgroup;
    bool descendants;
    bool from_exec;
};

struct config {
    json_object *tree; /* the values in force; it owns every string here */
    const char *name;
    struct target_config target;
    struct sampling_config sampling;
    struct events_config events;
    struct waiting_config waiting;
    uint32_t stack_bytes;
    uint32_t buffer_bytes;
};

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

/* For the section parsers: calls PARSE on each element of the array KEY, of at most MAX. */
typedef int config_item_parser(struct config *config, json_object *item, struct error *error);
int config_parse_list(struct config *config, const char *key, size_t max, config_item_parser *parse,
                      struct error *error);
/* The same for the object KEY, if it is present. */
int config_parse_section(struct config *config, json_object *parent, const char *key,
                         config_item_parser *parse, struct error *error);
