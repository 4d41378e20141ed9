/* Keeps the text of the documents that the editor has open. */
#include "client/lsp/methods/handlers.h"
#include "proto/base/text.h"

static int apply(struct document *document, json_object *change, struct error *error)
{
    struct position start = {0};
    struct position end = {UINT32_MAX};
    json_object *text = NULL;
    if (request_require(change, "text", json_type_string, &text, error) < 0 ||
        (json_object_object_get(change, "range") && request_range(change, &start, &end, error) < 0))
        return error_code(error);
    size_t from = lines_offset(&document->now, start);
    size_t to = lines_offset(&document->now, end);
    if (to < from)
        return error_set(error, ERROR_INVALID_CONFIG, "a range ends before it starts");
    document_edit(document, from, to,
                  (struct span){json_object_get_string(text), json_object_get_string_len(text)});
    return 0;
}

/* Null unless it is open under that URI. */
static struct document *find_open(const struct request *request, const struct subject *subject)
{
    struct document *document = subject->path ? table_find(&request->server->display.documents,
                                                           subject->path, strlen(subject->path))
                                              : NULL;
    return document && text_equal(document->uri, subject->uri) ? document : NULL;
}

int sync_open(struct request *request, struct error *error)
{
    struct display *display = &request->server->display;
    AUTO_SUBJECT struct subject subject = {0};
    int result = request_subject(request, "textDocument", &subject, error);
    if (!subject.path)
        return result;
    struct document *document = documents_get(&display->documents, subject.path);
    document_close(document);
    if (apply(document, json_object_object_get(request->params, "textDocument"), error) < 0)
        return error_code(error);
    document->uri = xstrdup(subject.uri);
    display_adopt(display, document);
    return 0;
}

int sync_change(struct request *request, struct error *error)
{
    AUTO_SUBJECT struct subject subject = {0};
    json_object *changes = NULL;
    if (request_subject(request, "textDocument", &subject, error) < 0 ||
        request_require(request->params, "contentChanges", json_type_array, &changes, error) < 0)
        return error_code(error);
    struct document *document = find_open(request, &subject);
    for (size_t i = 0; document && i < json_object_array_length(changes); i++)
        if (apply(document, json_object_array_get_idx(changes, i), error) < 0)
            return error_code(error);
    return 0;
}

int sync_close(struct request *request, struct error *error)
{
    AUTO_SUBJECT struct subject subject = {0};
    int result = request_subject(request, "textDocument", &subject, error);
    struct document *document = find_open(request, &subject);
    if (document)
        document_close(document);
    return result;
}
