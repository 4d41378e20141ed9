/* `kperf.record`: turns its argument into an order, and answers once the session runs. */
#include "client/lsp/methods/handlers.h"

/* A list of words that it owns, and then null. */
struct word_list {
    char **items;
    size_t count, capacity;
};

static void add_word(struct word_list *list, char *word)
{
    *ARRAY_PUSH(list->items, list->count, list->capacity) = word;
}

static void word_list_done(struct word_list *list)
{
    ARRAY_FOREACH (word, list->items, list->count)
        free(*word);
    free(list->items);
}

/* Returns whether KEY is there. */
static int add_words(struct word_list *list, json_object *argument, const char *key,
                     struct error *error)
{
    json_object *words = NULL;
    int found = tree_get(argument, key, json_type_array, &words, error);
    for (size_t i = 0; found > 0 && i < json_object_array_length(words); i++) {
        json_object *word = json_object_array_get_idx(words, i);
        if (!tree_is_text(word))
            return error_set(error, ERROR_INVALID_CONFIG, "%s: each must be a string, without NUL",
                             key);
        add_word(list, xstrdup(json_object_get_string(word)));
    }
    return found;
}

static int add_environment(struct word_list *list, json_object *argument, struct error *error)
{
    json_object *settings = NULL;
    int found = tree_get(argument, "env", json_type_object, &settings, error);
    if (found <= 0)
        return found;
    json_object_object_foreach (settings, name, value) {
        if (name[0] == '\0' || strchr(name, '=') || (value && !tree_is_text(value)))
            return error_set(error, ERROR_INVALID_CONFIG,
                             "env: \"%s\" must be a variable's name, with a string or null", name);
        /* putenv() removes a name that has no value. */
        add_word(list,
                 value ? xasprintf("%s=%s", name, json_object_get_string(value)) : xstrdup(name));
    }
    return 0;
}

/* The recorder runs in another folder. */
static void add_daemon(struct word_list *list, const struct arguments *arguments)
{
    const char *socket = arguments_value(arguments, "socket");
    AUTO_FREE char *real = socket ? workspace_real_path(socket) : NULL;
    if (real)
        add_word(list, xasprintf("--socket=%s", real));
    if (arguments_has(arguments, "embedded"))
        add_word(list, xstrdup("--embedded"));
}

static int add_target(struct word_list *list, json_object *argument, struct error *error)
{
    uint32_t pid = 0;
    if (tree_get_u32(argument, "pid", 1, INT32_MAX, &pid, error) < 0)
        return error_code(error);
    bool has_command = json_object_object_get(argument, "command");
    int n_targets = has_command + (pid > 0);
    /* The options may name another kind of target. */
    if (n_targets > 1 || (n_targets == 0 && !json_object_object_get(argument, "options")))
        return error_set(error, ERROR_INVALID_CONFIG,
                         "give either {\"command\": [\"./app\", \"input\"]} or {\"pid\": 4312}");
    if (pid > 0)
        add_word(list, xasprintf("--pid=%u", pid));
    if (!has_command)
        return 0;
    add_word(list, xstrdup("--"));
    size_t count = list->count;
    if (add_words(list, argument, "command", error) < 0)
        return error_code(error);
    return list->count > count
               ? 0
               : error_set(error, ERROR_INVALID_CONFIG, "command is empty; name a program");
}

static int await_start(struct request *request, struct error *error)
{
    const struct runs *runs = &request->server->runs;
    if (runs->stage == RECORDER_STARTING)
        return REQUEST_WAITS;
    *error = runs->refusal;
    return error->kind == ERROR_NONE ? 0 : error_code(error);
}

static void abandon(struct request *request)
{
    runs_abandon(&request->server->runs);
}

int record_start(struct request *request, json_object *argument, struct error *error)
{
    static const struct sequel sequel = {await_start, abandon};
    struct lsp_server *server = request->server;
    CLEANUP(word_list_done) struct word_list words = {0};
    CLEANUP(word_list_done) struct word_list environment = {0};
    const char *folder = ".";
    const char *output = NULL;
    add_daemon(&words, server->arguments);
    int has_options = add_words(&words, argument, "options", error);
    if (has_options < 0 || add_target(&words, argument, error) < 0 ||
        add_environment(&environment, argument, error) < 0 ||
        tree_get_string(argument, "cwd", &folder, error) < 0 ||
        tree_get_string(argument, "output", &output, error) < 0)
        return error_code(error);
    if (environment.count > 0 && !json_object_object_get(argument, "command"))
        return error_set(error, ERROR_INVALID_CONFIG, "env applies to a command only; remove it");
    add_word(&words, NULL);
    add_word(&environment, NULL);
    const struct workspace *workspace = &server->display.workspace;
    AUTO_FREE char *whole_folder = workspace_absolute_path(workspace, folder);
    AUTO_FREE char *whole_output = output ? workspace_absolute_path(workspace, output) : NULL;
    struct order order = {words.items, !has_options, whole_folder, environment.items, whole_output};
    return runs_start(&server->runs, &order, error) ?: request_wait(request, &sequel);
}
