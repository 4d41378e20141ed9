/* The parsers of a configuration's sections, and what they share. Each fills its part of CONFIG
 * from config->tree, and may read the parts before it. */
#pragma once

#include "proto/config/types.h"

int sampling_config_parse(struct config *config, struct error *error);
int events_config_parse(struct config *config, struct error *error);
void events_config_done(struct events_config *events);
int stalls_config_parse(struct config *config, struct error *error);
int ring_config_parse(struct config *config, struct error *error);
int history_config_parse(struct config *config, struct error *error);

/* Reads OBJECT's "action", which is absent, 0 for none, or the id of an action that exists. */
int sampling_config_get_action(const struct config *config, json_object *object, uint32_t *action,
                               struct error *error);

/* Calls PARSE on each element of the array KEY, of at most MAX. */
typedef int config_item_parser(struct config *config, json_object *item, struct error *error);
int config_parse_list(struct config *config, const char *key, size_t max, config_item_parser *parse,
                      struct error *error);
/* The same for the object KEY, if it is present. */
int config_parse_section(struct config *config, json_object *parent, const char *key,
                         config_item_parser *parse, struct error *error);
/* Reads KEY into VALUE, which holds the default, and writes that default into TREE if KEY is
 * absent. */
int config_settle_duration(json_object *tree, const char *key, uint64_t min, uint64_t *value,
                           struct error *error);
