#include "client/serve/source.h"

#include "client/cli/target.h"
#include "client/cli/terminal.h"
#include "client/live/recipe.h"
#include "proto/base/text.h"
#include "proto/config/config.h"
#include "proto/wire/protocol.h"

#include <poll.h>
#include <sys/pidfd.h>

/* libkperf would make this choice at each connection, and so replace a service that is away. */
static const char *choose_socket(const struct arguments *arguments)
{
    const char *variable = secure_getenv("KPERF_SOCKET");
    if (arguments_has(arguments, "embedded"))
        return NULL;
    if (arguments_has(arguments, "socket"))
        return arguments_value(arguments, "socket");
    if (variable && variable[0] != '\0')
        return variable;
    if (arguments_has(arguments, "session") || access(PROTOCOL_DEFAULT_SOCKET, F_OK) == 0 ||
        errno != ENOENT)
        return PROTOCOL_DEFAULT_SOCKET;
    terminal_say("note: there is no kperfd service, so this uses a private daemon");
    return NULL;
}

static int add_label(json_object *config, const char *setting, struct error *error)
{
    const char *equals = strchr(setting, '=');
    if (!equals)
        return usage_error(error, "--label: \"%s\" has no value; write --label service=web",
                           setting);
    AUTO_FREE char *name = xstrndup(setting, equals - setting);
    json_object *labels = tree_object(config, "labels");
    if (json_object_object_get(labels, name))
        return usage_error(error, "--label: \"%s\" is given twice; remove one", name);
    tree_set_string(labels, name, equals + 1);
    return 0;
}

static int build_config(struct source *source, const struct arguments *arguments,
                        struct error *error)
{
    if (recipe_build_at(arguments, SERVE_FREQUENCY, &source->config, error) < 0 ||
        target_apply(arguments, source->config, error) < 0 ||
        recipe_apply_buffer_size(arguments, source->config, error) < 0)
        return USAGE_ERROR;
    tree_set_string(source->config, "name", "serve");
    ARRAY_FOREACH (option, arguments->options, arguments->n_options)
        if (text_equal(option->spec->name, "label") &&
            add_label(source->config, option->value, error) < 0)
            return USAGE_ERROR;
    AUTO_CONFIG struct config *checked = NULL;
    return config_new(source->config, &checked, error) < 0 ? USAGE_ERROR : 0;
}

static int check_no_recipe(const struct arguments *arguments, struct error *error)
{
    static const char *const names[] = {"frequency", "depth", "label", "buffer-size", "wait"};
    if (arguments_has(arguments, "embedded"))
        return usage_error(error, "a private daemon has no sessions; remove --embedded");
    ARRAY_FOREACH (name, names, ARRAY_LENGTH(names))
        if (arguments_has(arguments, *name))
            return usage_error(error,
                               "--%s applies to a TARGET, and --session has a configuration of its "
                               "own; remove it",
                               *name);
    return 0;
}

int source_init(struct source *source, const struct arguments *arguments, struct error *error)
{
    const char *session = arguments_value(arguments, "session");
    if ((session != NULL) == target_is_given(arguments))
        return usage_error(error, "give either --session SESSION, or a target: -- COMMAND, -p PID, "
                                  "--unit, --cgroup or -a");
    if ((session ? check_no_recipe(arguments, error) : build_config(source, arguments, error)) < 0)
        return USAGE_ERROR;
    source->session = session ? xstrdup(session) : NULL;
    source->socket = choose_socket(arguments);
    return 0;
}

static const char *string_of(json_object *object, const char *key)
{
    return json_object_get_string(json_object_object_get(object, key));
}

static void watch_pids(struct source *source)
{
    json_object *pids = json_object_object_get(tree_object(source->config, "target"), "pids");
    source->n_pids = tree_length(pids);
    source->pids = xcalloc(source->n_pids, sizeof(*source->pids));
    for (size_t i = 0; i < source->n_pids; i++) {
        pid_t pid = json_object_get_int(json_object_array_get_idx(pids, i));
        source->pids[i] = (struct watched_pid){pid, pidfd_open(pid, 0)};
    }
}

static int subscribe(const struct source *source, struct kperf_client *client, struct error *error)
{
    AUTO_TREE json_object *params = json_object_new_object();
    tree_set_string(params, "session", source->session);
    json_object_object_add(params, "progress", json_object_new_boolean(true));
    if (daemon_call(client, "stream.subscribe", params, NULL, error) == 0)
        return 0;
    if (error->kind == ERROR_INVALID_CONFIG && strstr(error->message, "progress"))
        return error_prefix(error, "kperfd is older than this kperfctl; upgrade or restart it");
    return error_code(error);
}

static int open_own(struct source *source, struct kperf_client *client, struct error *error)
{
    AUTO_TREE json_object *params = json_object_new_object();
    AUTO_TREE json_object *created = NULL;
    if (!source->pids)
        watch_pids(source);
    json_object_object_add(params, "config", json_object_get(source->config));
    if (daemon_call(client, "session.create", params, &created, error) < 0)
        return error_code(error);
    free(source->session);
    source->session = xstrdup(string_of(created, "session") ?: "");
    return subscribe(source, client, error)
               ?: daemon_call_session(client, "session.start", source->session, NULL, error);
}

static int open_anothers(struct source *source, struct kperf_client *client, struct error *error)
{
    AUTO_TREE json_object *found = NULL;
    /* In this order, a session that stops in between is noticed. */
    if (subscribe(source, client, error) < 0 ||
        daemon_call_session(client, "session.get", source->session, &found, error) < 0)
        return error_code(error);
    const char *name = string_of(json_object_object_get(found, "config"), "name");
    source->is_by_id = !text_equal(name, source->session);
    if (source->is_by_id && name)
        source->name = xstrdup(name);
    if (!text_equal(string_of(found, "state"), "running"))
        return error_set(error, ERROR_BUSY,
                         "session %s is not running; `kperfctl sessions` may say why",
                         source->session);
    return 0;
}

int source_open(struct source *source, struct kperf_client *client, struct error *error)
{
    if ((source->socket ? kperf_connect(client, source->socket) : kperf_connect_private(client)) <
        0)
        return daemon_error(client, error);
    return source->config ? open_own(source, client, error) : open_anothers(source, client, error);
}

/* A pid that has been free may be another process's by now. Returns whether any is left. */
static bool drop_exited_pids(struct source *source)
{
    json_object *target = tree_object(source->config, "target");
    json_object_object_del(target, "from");
    json_object_object_del(target, "pids");
    ARRAY_FOREACH (each, source->pids, source->n_pids)
        if (each->pidfd >= 0 && poll(&(struct pollfd){each->pidfd, POLLIN, 0}, 1, 0) == 0)
            json_object_array_add(tree_array(target, "pids"), json_object_new_int(each->pid));
    return json_object_object_get(target, "pids") != NULL;
}

int source_renew(struct source *source, struct error *error)
{
    if (source->n_pids > 0)
        return drop_exited_pids(source);
    if (!source->is_by_id)
        return 1;
    if (!source->name)
        return error_set(error, ERROR_NOT_FOUND,
                         "session %s has no name, and its id may be another's after a restart of "
                         "kperfd; give it a \"name\" to have it followed",
                         source->session);
    free(source->session);
    source->session = TAKE(source->name);
    source->is_by_id = false;
    return 1;
}

void source_done(struct source *source)
{
    ARRAY_FOREACH (each, source->pids, source->n_pids)
        close_fd(&each->pidfd);
    free(source->pids);
    free(source->session);
    free(source->name);
    json_object_put(source->config);
}
