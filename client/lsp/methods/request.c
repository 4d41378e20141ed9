#include "client/lsp/methods/request.h"

#include "client/lsp/wire/uri.h"

int request_require(json_object *object, const char *key, json_type type, json_object **value,
                    struct error *error)
{
    int found = tree_get(object, key, type, value, error);
    return found == 0 ? error_set(error, ERROR_INVALID_CONFIG, "%s is missing", key) : found;
}

int request_position(json_object *object, const char *key, struct position *position,
                     struct error *error)
{
    json_object *value = NULL;
    if (request_require(object, key, json_type_object, &value, error) < 0)
        return error_code(error);
    if (tree_get_u32(value, "line", 0, UINT32_MAX, &position->line, error) <= 0 ||
        tree_get_u32(value, "character", 0, UINT32_MAX, &position->character, error) <= 0)
        return error_set(error, ERROR_INVALID_CONFIG, "%s needs a line and a character, from 0",
                         key);
    return 0;
}

int request_range(json_object *object, struct position *start, struct position *end,
                  struct error *error)
{
    json_object *range = NULL;
    if (request_require(object, "range", json_type_object, &range, error) < 0)
        return error_code(error);
    return request_position(range, "start", start, error)
               ?: request_position(range, "end", end, error);
}

int request_subject(const struct request *request, const char *key, struct subject *subject,
                    struct error *error)
{
    json_object *holder = NULL;
    json_object *uri = NULL;
    if (request_require(request->params, key, json_type_object, &holder, error) < 0 ||
        request_require(holder, "uri", json_type_string, &uri, error) < 0)
        return error_code(error);
    subject->uri = json_object_get_string(uri);
    AUTO_FREE char *path = uri_to_path(subject->uri);
    subject->path = path ? workspace_real_path(path) : NULL;
    return 0;
}

int request_figures(const struct request *request, const char *key, struct subject *subject,
                    struct error *error)
{
    struct display *display = &request->server->display;
    if (request_subject(request, key, subject, error) < 0)
        return error_code(error);
    subject->file = digest_file(&display->digest, subject->path);
    subject->document = subject->file ? display_document(display, subject->file) : NULL;
    return 0;
}
