/* daemon.info */
#include "build_config.h"
#include "daemon/daemon.h"
#include "daemon/methods/methods.h"

static json_object *limits_new(void)
{
    static const struct {
        const char *name;
        uint64_t value;
    } limits[] = {
        {"actions", ACTIONS_MAX},           {"timers", TIMERS_MAX},
        {"triggers", TRIGGERS_MAX},         {"pids", TARGET_PIDS_MAX},
        {"udepth", USER_DEPTH_MAX},         {"kdepth", KERNEL_DEPTH_MAX},
        {"min_period", TIMER_PERIOD_MIN},   {"stack_bytes", STACK_BYTES_MAX},
        {"buffer_bytes", BUFFER_BYTES_MAX}, {"sessions", SESSIONS_MAX},
        {"connections", CONNECTIONS_MAX},   {"message_bytes", PROTOCOL_REQUEST_MAX},
        {"batch", PROTOCOL_BATCH_MAX},      {"nesting", JSON_DEPTH_MAX},
    };
    json_object *tree = json_object_new_object();
    ARRAY_FOREACH (limit, limits, ARRAY_LENGTH(limits))
        tree_set_uint(tree, limit->name, limit->value);
    return tree;
}

int method_daemon_info(struct call *call, struct session *session, struct error *error)
{
    static const char *const features[] = {"timers", "ustack", "kstack", "pending"};
    json_object *info = json_object_new_object();
    tree_set_string(info, "version", KPERF_VERSION);
    tree_set_uint(info, "protocol", PROTOCOL_VERSION);
    tree_set_string(info, "backend", backend_name(daemon_backend));
    ARRAY_FOREACH (feature, features, ARRAY_LENGTH(features))
        json_object_array_add(tree_array(info, "features"), json_object_new_string(*feature));
    json_object_object_add(info, "limits", limits_new());
    call_answer(call, info);
    return 0;
}
