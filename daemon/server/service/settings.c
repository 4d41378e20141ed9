#include "daemon/server/service/settings.h"

#include "proto/base/file.h"
#include "proto/base/table.h"
#include "proto/config/config.h"

#include <grp.h>

#define DEFAULT_GROUP "kperf"
#define LIMIT_MAX (UINT64_C(1) << 53)

static const struct policy default_policy = {
    .limits = {.connections = 32,
               .sessions = 8,
               .timer_hz = 20000,
               .buffer_bytes = 1024 * MIB,
               .memory_bytes = 2048 * MIB},
    .session_memory_bytes = 1024 * MIB,
};

static int parse_limits(json_object *tree, struct policy *result, struct error *error)
{
    struct user_limits *limits = &result->limits;
    json_object *section = NULL;
    int found = tree_get(tree, "limits", json_type_object, &section, error);
    if (found <= 0)
        return found;
    if (tree_check_keys(section,
                        TREE_KEYS("connections", "sessions", "timer_hz", "buffer_bytes",
                                  "memory_bytes", "session_memory_bytes"),
                        error) < 0 ||
        tree_get_u64(section, "connections", 0, LIMIT_MAX, &limits->connections, error) < 0 ||
        tree_get_u64(section, "sessions", 0, LIMIT_MAX, &limits->sessions, error) < 0 ||
        tree_get_u64(section, "timer_hz", 0, LIMIT_MAX, &limits->timer_hz, error) < 0 ||
        tree_get_u64(section, "buffer_bytes", 0, LIMIT_MAX, &limits->buffer_bytes, error) < 0 ||
        tree_get_u64(section, "memory_bytes", 0, LIMIT_MAX, &limits->memory_bytes, error) < 0 ||
        tree_get_u64(section, "session_memory_bytes", SESSION_MEMORY_MIN, LIMIT_MAX,
                     &result->session_memory_bytes, error) < 0)
        return error_prefix(error, "limits");
    return 0;
}

static int parse_group(json_object *tree, struct policy *result, struct error *error)
{
    const char *name = NULL;
    if (tree_get_string(tree, "group", &name, error) < 0)
        return error_code(error);
    const struct group *group = getgrnam(name ?: DEFAULT_GROUP);
    if (name && !group)
        return error_set(error, ERROR_INVALID_CONFIG,
                         "group: there is no group \"%.80s\"; create it, or remove the key", name);
    result->has_group = group != NULL;
    result->group = group ? group->gr_gid : 0;
    return 0;
}

static int check_standing(json_object *tree, struct table *names, struct settings *settings,
                          struct error *error)
{
    AUTO_CONFIG struct config *config = NULL;
    if (config_new(tree, &config, error) < 0)
        return error_code(error);
    if (!config->name || config->target.kind == TARGET_NONE)
        return error_set(error, ERROR_INVALID_CONFIG,
                         "a standing session needs a \"name\" and a \"target\"");
    if (config->name[strspn(config->name, "0123456789")] == '\0')
        return error_set(error, ERROR_INVALID_CONFIG,
                         "name: use a word, since a number could be taken for a session's id");
    if (config->history.enabled && (config->name[0] == '.' || strchr(config->name, '/')))
        return error_set(error, ERROR_INVALID_CONFIG,
                         "name: it names the history's folder, so use no / and no leading dot");
    settings->has_history |= config->history.enabled;
    bool is_new = false;
    table_insert(names, config->name, strlen(config->name), 0, &is_new);
    if (!is_new)
        return error_set(error, ERROR_INVALID_CONFIG, "name: \"%s\" is used twice; rename one",
                         config->name);
    return 0;
}

static int parse_sessions(json_object *tree, struct settings *settings, struct error *error)
{
    json_object *list = NULL;
    int found = tree_get(tree, "sessions", json_type_array, &list, error);
    if (found <= 0)
        return found;
    if (json_object_array_length(list) > STANDING_SESSIONS_MAX)
        return error_set(error, ERROR_INVALID_CONFIG, "sessions: the limit is %d; remove some",
                         STANDING_SESSIONS_MAX);
    CLEANUP(table_done) struct table names = {0};
    for (size_t i = 0; i < json_object_array_length(list); i++)
        if (check_standing(json_object_array_get_idx(list, i), &names, settings, error) < 0)
            return error_prefix(error, "sessions[%zu]", i);
    settings->sessions = json_object_get(list);
    return 0;
}

static int parse(const char *text, size_t length, struct settings *settings, struct error *error)
{
    AUTO_TREE json_object *tree = NULL;
    *settings = (struct settings){.policy = default_policy};
    if (tree_parse(text, length, TREE_AS_SAVED, &tree, error) < 0 ||
        tree_check_keys(tree, TREE_KEYS("group", "limits", "sessions"), error) < 0 ||
        parse_group(tree, &settings->policy, error) < 0 ||
        parse_limits(tree, &settings->policy, error) < 0)
        return error_code(error);
    return parse_sessions(tree, settings, error);
}

int settings_load(struct settings *settings, const char *path, bool optional, struct error *error)
{
    AUTO_BUFFER struct buffer text = {0};
    int result = path ? file_read(path, SETTINGS_SIZE_MAX, &text) : 0;
    if (!path || (optional && result == -ENOENT))
        return parse("{}", 2, settings, error);
    if (result < 0)
        return error_from_errno(error, result, "cannot read %s", path);
    if (parse(buffer_string(&text), text.length, settings, error) < 0)
        return error_prefix(error, "%s", path);
    return 0;
}

int settings_check_state(const struct settings *settings, const char *state_folder,
                         struct error *error)
{
    if (state_folder || !settings->has_history)
        return 0;
    return error_set(error, ERROR_INVALID_CONFIG,
                     "a session's \"history\" needs a state folder; start kperfd with --state "
                     "FOLDER, or give its unit a StateDirectory");
}

void settings_done(struct settings *settings)
{
    json_object_put(TAKE(settings->sessions));
}
