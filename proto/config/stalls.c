/* The configuration's "stalls". */
#include "proto/config/parse.h"

static int parse_stalls(struct config *config, json_object *tree, struct error *error)
{
    config->stalls.threshold = STALL_OVER_DEFAULT;
    if (tree_check_keys(tree, TREE_KEYS("over", "partial"), error) < 0 ||
        tree_get_bool(tree, "partial", &config->stalls.partial, error) < 0)
        return error_code(error);
    return config_settle_duration(tree, "over", STALL_OVER_MIN, &config->stalls.threshold, error);
}

int stalls_config_parse(struct config *config, struct error *error)
{
    return config_parse_section(config, config->tree, "stalls", parse_stalls, error);
}
