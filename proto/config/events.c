#include "proto/config/events.h"

#include "proto/config/config.h"

int events_config_parse(struct config *config, struct error *error)
{
    if (json_object_object_get(config->tree, "trace") ||
        json_object_object_get(config->tree, "triggers"))
        return error_set(error, ERROR_UNSUPPORTED, "this version cannot trace events");
    return 0;
}

void events_config_done(struct events_config *events)
{
}
