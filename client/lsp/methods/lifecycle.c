/* The start and the end of the conversation, and the folders that it is about. */
#include "build_config.h"
#include "client/lsp/methods/handlers.h"
#include "client/lsp/wire/uri.h"
#include "proto/base/text.h"

#define SYNC_INCREMENTAL 2

static json_object *member_at(json_object *object, const char *pointer)
{
    json_object *member = NULL;
    return json_pointer_get(object, pointer, &member) == 0 ? member : NULL;
}

static void read_capabilities(struct editor *editor, json_object *all)
{
    editor->shows_progress = json_object_get_boolean(member_at(all, "/window/workDoneProgress"));
    editor->refreshes_hints =
        json_object_get_boolean(member_at(all, "/workspace/inlayHint/refreshSupport"));
    editor->refreshes_lenses =
        json_object_get_boolean(member_at(all, "/workspace/codeLens/refreshSupport"));
    editor->reads_markdown = text_equal(
        json_object_get_string(member_at(all, "/textDocument/hover/contentFormat/0")), "markdown");
}

typedef void root_changer(struct workspace *workspace, const char *path);

static void change_root(struct workspace *workspace, json_object *uri, root_changer *change)
{
    AUTO_FREE char *path = uri_to_path(json_object_get_string(uri) ?: "");
    if (path)
        change(workspace, path);
}

static void change_roots(struct workspace *workspace, json_object *folders, root_changer *change)
{
    for (size_t i = 0; i < tree_length(folders); i++)
        change_root(workspace, member_at(json_object_array_get_idx(folders, i), "/uri"), change);
}

/* Lua writes an empty table as an array. */
static bool is_empty(json_object *value)
{
    return !value || (json_object_is_type(value, json_type_array) && tree_length(value) == 0);
}

static int read_settings(struct workspace *workspace, json_object *settings, struct error *error)
{
    json_object *paths = NULL;
    if (!is_empty(settings) && tree_check_keys(settings, TREE_KEYS("paths"), error) < 0)
        return error_code(error);
    if (is_empty(member_at(settings, "/paths")))
        return 0;
    if (tree_get(settings, "paths", json_type_object, &paths, error) < 0)
        return error_code(error);
    json_object_object_foreach (paths, recorded, unused) {
        const char *folder = NULL;
        if (tree_get_string(paths, recorded, &folder, error) < 0)
            return error_prefix(error, "paths");
        workspace_add_prefix(workspace, recorded, folder);
    }
    return 0;
}

static void put_capabilities(struct buffer *out)
{
    static const char *const providers[] = {"inlayHintProvider", "hoverProvider",
                                            "callHierarchyProvider", "workspaceSymbolProvider"};
    json_open(out, "capabilities", '{');
    json_put_string(out, "positionEncoding", "utf-16");
    json_open(out, "textDocumentSync", '{');
    json_put_bool(out, "openClose", true);
    json_put_uint(out, "change", SYNC_INCREMENTAL);
    json_close(out, '}');
    ARRAY_FOREACH (provider, providers, ARRAY_LENGTH(providers))
        json_put_bool(out, *provider, true);
    json_open(out, "codeLensProvider", '{');
    json_put_bool(out, "resolveProvider", false);
    json_close(out, '}');
    json_open(out, "executeCommandProvider", '{');
    actions_put_names(out, "commands");
    json_close(out, '}');
    json_open(out, "workspace", '{');
    json_open(out, "workspaceFolders", '{');
    json_put_bool(out, "supported", true);
    json_put_bool(out, "changeNotifications", true);
    buffer_append_string(out, "}}}");
}

int lifecycle_initialize(struct request *request, struct error *error)
{
    struct lsp_server *server = request->server;
    struct workspace *workspace = &server->display.workspace;
    struct buffer *out = &request->result;
    change_roots(workspace, member_at(request->params, "/workspaceFolders"), workspace_add_root);
    if (workspace->n_roots == 0)
        change_root(workspace, member_at(request->params, "/rootUri"), workspace_add_root);
    const char *oldest = json_object_get_string(member_at(request->params, "/rootPath"));
    if (workspace->n_roots == 0 && oldest && oldest[0] == '/')
        workspace_add_root(workspace, oldest);
    if (read_settings(workspace, member_at(request->params, "/initializationOptions"), error) < 0)
        return error_prefix(error, "initializationOptions");
    read_capabilities(&server->editor, member_at(request->params, "/capabilities"));
    server->stage = SERVER_GREETED;
    json_open(out, NULL, '{');
    put_capabilities(out);
    json_open(out, "serverInfo", '{');
    json_put_string(out, "name", "kperfctl");
    json_put_string(out, "version", KPERF_VERSION);
    buffer_append_string(out, "}}");
    return 0;
}

int lifecycle_shut_down(struct request *request, struct error *error)
{
    request->server->stage = SERVER_SHUT_DOWN;
    runs_stop(&request->server->runs);
    return 0;
}

int lifecycle_exit(struct request *request, struct error *error)
{
    request->server->exits = true;
    return 0;
}

int lifecycle_change_folders(struct request *request, struct error *error)
{
    struct display *display = &request->server->display;
    change_roots(&display->workspace, member_at(request->params, "/event/removed"),
                 workspace_remove_root);
    change_roots(&display->workspace, member_at(request->params, "/event/added"),
                 workspace_add_root);
    display_outdate(display);
    return 0;
}
