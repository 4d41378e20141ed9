/* The configuration's "ring": the flight recorder. */
#include "proto/config/parse.h"

#include "proto/base/text.h"

#include <sys/param.h>

static int parse_save_trigger(struct config *config, json_object *item, struct error *error)
{
    struct ring_config *ring = &config->ring;
    if (!json_object_is_type(item, json_type_string))
        return error_set(error, ERROR_INVALID_CONFIG, "write \"stall\" or an event, as a string");
    /* Anything else is an event, which the events' parser checks and has marked in the stream. */
    if (!text_equal(json_object_get_string(item), "stall"))
        return 0;
    if (config->stalls.threshold == 0)
        return error_set(
            error, ERROR_INVALID_CONFIG,
            "\"stall\" needs stalls to be recorded; add \"stalls\": {\"over\": \"20ms\"}");
    ring->saves_on_stall = true;
    return 0;
}

static int parse_save_on(struct config *config, json_object *tree, struct error *error)
{
    json_object *list = NULL;
    int found = tree_get(tree, "save_on", json_type_array, &list, error);
    if (found <= 0)
        return found;
    if (json_object_array_length(list) > RING_SAVE_ON_MAX)
        return error_set(error, ERROR_INVALID_CONFIG, "save_on: give at most %d entries",
                         RING_SAVE_ON_MAX);
    for (size_t i = 0; i < json_object_array_length(list); i++)
        if (parse_save_trigger(config, json_object_array_get_idx(list, i), error) < 0)
            return error_prefix(error, "save_on[%zu]", i);
    return 0;
}

static int parse_ring(struct config *config, json_object *tree, struct error *error)
{
    struct ring_config *ring = &config->ring;
    *ring = (struct ring_config){
        .enabled = true, .keep = RING_KEEP_DEFAULT, .hold_off = RING_HOLD_OFF_DEFAULT};
    if (tree_check_keys(tree, TREE_KEYS("keep", "save_on", "after", "hold_off"), error) < 0 ||
        config_settle_duration(tree, "keep", RING_KEEP_MIN, &ring->keep, error) < 0)
        return error_code(error);
    ring->after = MIN(ring->keep / RING_AFTER_DIVISOR, RING_AFTER_DEFAULT_MAX);
    if (tree_get_duration(tree, "after", &ring->after, error) < 0 ||
        config_settle_duration(tree, "hold_off", 0, &ring->hold_off, error) < 0)
        return error_code(error);
    return parse_save_on(config, tree, error);
}

int ring_config_parse(struct config *config, struct error *error)
{
    return config_parse_section(config, config->tree, "ring", parse_ring, error);
}
