#include "client/live/daemon.h"

#include <string.h>

int daemon_error(const struct kperf_client *client, struct error *error)
{
    return error_set(error, error_kind_from_name(kperf_error_name(client)), "%s",
                     kperf_error_message(client));
}

int daemon_connect(const struct arguments *arguments, struct kperf_client **client,
                   struct error *error)
{
    *client = kperf_client_new();
    int result = arguments_has(arguments, "embedded")
                     ? kperf_connect_private(*client)
                     : kperf_connect(*client, arguments_value(arguments, "socket"));
    return result < 0 ? daemon_error(*client, error) : 0;
}

int daemon_call(struct kperf_client *client, const char *method, json_object *params,
                json_object **result, struct error *error)
{
    AUTO_FREE char *text = NULL;
    if (kperf_call(client, method, params ? tree_text(params) : NULL, &text) < 0)
        return daemon_error(client, error);
    return result ? tree_parse(text, strlen(text), TREE_STRICT, result, error) : 0;
}

int daemon_call_session(struct kperf_client *client, const char *method, const char *session,
                        json_object **result, struct error *error)
{
    AUTO_TREE json_object *params = json_object_new_object();
    tree_set_string(params, "session", session);
    return daemon_call(client, method, params, result, error);
}
