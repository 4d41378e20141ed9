#include "proto/config/parse.h"

int config_parse_list(struct config *config, const char *key, size_t max, config_item_parser *parse,
                      struct error *error)
{
    json_object *list = NULL;
    int found = tree_get(config->tree, key, json_type_array, &list, error);
    if (found <= 0)
        return found;
    size_t length = json_object_array_length(list);
    if (length > max)
        return error_set(error, ERROR_INVALID_CONFIG,
                         "%s[%zu]: there are %zu entries, and the limit is %zu; remove some", key,
                         max, length, max);
    for (size_t i = 0; i < length; i++)
        if (parse(config, json_object_array_get_idx(list, i), error) < 0)
            return error_prefix(error, "%s[%zu]", key, i);
    return 0;
}

int config_parse_section(struct config *config, json_object *parent, const char *key,
                         config_item_parser *parse, struct error *error)
{
    json_object *section = NULL;
    int found = tree_get(parent, key, json_type_object, &section, error);
    if (found <= 0)
        return found;
    return parse(config, section, error) < 0 ? error_prefix(error, "%s", key) : 0;
}

int config_settle_duration(json_object *tree, const char *key, uint64_t min, uint64_t *value,
                           struct error *error)
{
    int found = tree_get_duration(tree, key, value, error);
    if (found < 0)
        return found;
    if (*value < min)
        return error_set(error, ERROR_INVALID_CONFIG, "%s: use at least %s", key,
                         duration_format(min).text);
    if (!found)
        tree_set_uint(tree, key, *value);
    return 0;
}
