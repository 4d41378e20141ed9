/* The commands that an editor can execute. Each takes one object, which may be left out. */
#include "client/lsp/methods/handlers.h"
#include "client/lsp/methods/reply.h"
#include "client/lsp/wire/uri.h"
#include "client/views/page/page.h"
#include "proto/base/text.h"

static int await_opening(struct request *request, struct error *error)
{
    const struct display *display = &request->server->display;
    if (display->n_loads != request->ticket)
        return error_set(error, ERROR_BUSY, "a newer recording has taken its place");
    if (display->loading)
        return REQUEST_WAITS;
    *error = display->failure;
    return error->kind == ERROR_NONE ? 0 : error_code(error);
}

static void abandon_opening(struct request *request)
{
    if (request->server->display.n_loads == request->ticket)
        display_abandon_loading(&request->server->display);
}

static int open_recording(struct request *request, json_object *argument, struct error *error)
{
    static const struct sequel sequel = {await_opening, abandon_opening};
    struct display *display = &request->server->display;
    const char *given = DEFAULT_RECORDING;
    if (tree_get_string(argument, "path", &given, error) < 0 ||
        runs_require_rest(&request->server->runs, error) < 0)
        return error_code(error);
    AUTO_FREE char *decoded = uri_to_path(given);
    AUTO_FREE char *path = workspace_absolute_path(&display->workspace, decoded ?: given);
    display_open(display, path);
    request->ticket = display->n_loads;
    return request_wait(request, &sequel);
}

static int await_stop(struct request *request, struct error *error)
{
    const struct lsp_server *server = request->server;
    return runs_require_rest(&server->runs, error) < 0 || display_is_busy(&server->display)
               ? REQUEST_WAITS
               : 0;
}

static int stop_recording(struct request *request, json_object *argument, struct error *error)
{
    static const struct sequel sequel = {await_stop};
    if (!runs_stop(&request->server->runs))
        editor_say(&request->server->editor, EDITOR_INFO, "nothing is being recorded");
    return request_wait(request, &sequel);
}

static int draw_page(struct request *request, struct error *error)
{
    const struct display *display = &request->server->display;
    AUTO_INPUT struct input input = {0};
    AUTO_SINK struct sink sink = {0};
    if (display_is_busy(display))
        return REQUEST_WAITS;
    if (!display->shown)
        return error_set(error, ERROR_NOT_FOUND, "there is no recording; record or open one");
    if (feed_open_input(display->shown->path, &input, error) < 0)
        return error_code(error);
    input.path = display->shown->name;
    if (page_export(&input, NULL, &sink, error) < 0)
        return error_code(error);
    json_open(&request->result, NULL, '{');
    json_put_text(&request->result, "html", sink.text.data, sink.text.length);
    json_close(&request->result, '}');
    return 0;
}

static int give_page(struct request *request, json_object *argument, struct error *error)
{
    static const struct sequel sequel = {draw_page};
    display_watch(&request->server->display);
    return request_wait(request, &sequel);
}

static int locate_line(struct request *request, json_object *argument, struct error *error)
{
    struct display *display = &request->server->display;
    const struct homes *homes = &display->digest.homes;
    json_object *name = NULL;
    uint32_t line = 1;
    if (request_require(argument, "file", json_type_string, &name, error) < 0 ||
        tree_get_u32(argument, "line", 1, UINT32_MAX, &line, error) < 0)
        return error_code(error);
    const char *recorded = json_object_get_string(name);
    const char *doubt = table_find(&homes->doubts, recorded, strlen(recorded));
    const struct hot_file *file =
        digest_file(&display->digest, homes_find(&homes->by_recorded, recorded));
    if (!file)
        return error_set(error, ERROR_NOT_FOUND, "%s%s; the setting `paths` can say where it is",
                         doubt ?: recorded, doubt ? "" : " is not here");
    const struct document *document = display_document(display, file);
    reply_put_location(
        &request->result, NULL, display,
        reply_stretch(document, document_approach(document, line), (struct span){0}));
    return 0;
}

static const struct action {
    const char *name;
    int (*run)(struct request *request, json_object *argument, struct error *error);
    const char *keys[8];
} actions[] = {
    {"kperf.open", open_recording, {"path"}},
    {"kperf.record", record_start, {"command", "pid", "cwd", "env", "options", "output"}},
    {"kperf.stop", stop_recording},
    {"kperf.page", give_page},
    {"kperf.locate", locate_line, {"file", "line"}},
};

void actions_put_names(struct buffer *out, const char *key)
{
    json_open(out, key, '[');
    ARRAY_FOREACH (action, actions, ARRAY_LENGTH(actions))
        json_put_string(out, NULL, action->name);
    json_close(out, ']');
}

int actions_execute(struct request *request, struct error *error)
{
    const char *names[ARRAY_LENGTH(actions)];
    json_object *command = NULL;
    json_object *argument = json_object_object_get(request->params, "arguments");
    int index = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(actions); i++)
        names[i] = actions[i].name;
    if (request_require(request->params, "command", json_type_string, &command, error) < 0 ||
        tree_as_choice(command, names, ARRAY_LENGTH(names), &index, error) < 0)
        return error_code(error);
    if (json_object_is_type(argument, json_type_array) && json_object_array_length(argument) <= 1)
        argument = json_object_array_get_idx(argument, 0);
    if (argument && tree_check_keys(argument, actions[index].keys, error) < 0)
        return error_prefix(error, "%s takes one object", names[index]);
    return actions[index].run(request, argument, error);
}

int actions_cancel_task(struct request *request, struct error *error)
{
    struct runs *runs = &request->server->runs;
    if (text_equal(json_object_get_string(json_object_object_get(request->params, "token")),
                   runs->task.token))
        runs_stop(runs);
    return 0;
}
