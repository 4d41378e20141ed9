#include "proto/config/waiting.h"

#include "proto/config/config.h"

int waiting_config_parse(struct config *config, struct error *error)
{
    if (json_object_object_get(config->tree, "stalls") ||
        json_object_object_get(config->tree, "latency") ||
        json_object_object_get(config->tree, "ring"))
        return error_set(error, ERROR_UNSUPPORTED, "this version cannot measure waits");
    return 0;
}
