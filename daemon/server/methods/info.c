/* daemon.info and rpc.discover */
#include "build_config.h"
#include "daemon/server/access/policy.h"
#include "daemon/server/methods/methods.h"
#include "daemon/server/server.h"
#include "proto/wire/names.h"
#include "proto/wire/schema/schema.h"

static json_object *limits_new(struct server *server)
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
    tree_set_uint(tree, "user_connections", server->policy.limits.connections);
    tree_set_uint(tree, "user_sessions", server->policy.limits.sessions);
    tree_set_uint(tree, "user_timer_hz", server->policy.limits.timer_hz);
    tree_set_uint(tree, "user_buffer_bytes", server->policy.limits.buffer_bytes);
    tree_set_uint(tree, "user_memory_bytes", server->policy.limits.memory_bytes);
    tree_set_uint(tree, "session_memory_bytes", server->policy.session_memory_bytes);
    return tree;
}

static void add_names(json_object *list, const char *const *names, size_t count)
{
    ARRAY_FOREACH (name, names, count)
        json_object_array_add(list, json_object_new_string(*name));
}

/* What the backend can do. A machine may still lack the hardware counters that `inscyc` needs. */
static json_object *features_new(struct server *server)
{
    static const char *const basic[] = {"timers", "ustack"};
    static const char *const full[] = {"timers",   "pending", "pet",         "lazy",   "trace",
                                       "triggers", "probes",  "breakpoints", "stalls", "latency",
                                       "ring",     "unit",    "cgroup",      "all"};
    json_object *list = json_object_new_array();
    if (server->backend == BACKEND_BPF) {
        add_names(list, full, ARRAY_LENGTH(full));
        add_names(list, sampler_names, SAMPLER_COUNT);
    } else {
        add_names(list, basic, ARRAY_LENGTH(basic));
    }
    return list;
}

int method_daemon_info(struct call *call, struct session *session, struct error *error)
{
    json_object *info = json_object_new_object();
    tree_set_string(info, "version", KPERF_VERSION);
    tree_set_uint(info, "protocol", PROTOCOL_VERSION);
    tree_set_string(info, "backend", backend_name(call->connection->server->backend));
    json_object_object_add(info, "features", features_new(call->connection->server));
    json_object_object_add(info, "limits", limits_new(call->connection->server));
    call_answer(call, info);
    return 0;
}

/* The schema is made into one line once. */
int method_discover(struct call *call, struct session *session, struct error *error)
{
    char *line = call->connection->server->schema;
    if (!line) {
        AUTO_TREE json_object *schema = NULL;
        if (tree_parse(openrpc_schema, strlen(openrpc_schema), TREE_STRICT, &schema, error) < 0)
            return error_code(error);
        line = call->connection->server->schema = xstrdup(tree_text(schema));
    }
    call_answer_text(call, (struct span){line, strlen(line)});
    return 0;
}
