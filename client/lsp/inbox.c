#include "client/lsp/inbox.h"

#include "client/lsp/methods/methods.h"
#include "proto/base/text.h"

struct letter {
    struct request request;
    json_object *message;
    json_object *id; /* null for a notification */
    const char *name;
    const struct lsp_method *method; /* may be null */
    size_t size;
};

bool inbox_has_room(const struct inbox *inbox)
{
    return table_count(&inbox->letters) < INBOX_MESSAGES_MAX && inbox->size < EDITOR_MESSAGE_MAX;
}

static void discard(struct inbox *inbox, struct letter *letter)
{
    inbox->size -= letter->size;
    json_object_put(letter->message);
    buffer_done(&letter->request.result);
    table_remove(&inbox->letters, letter);
}

static void refuse(struct inbox *inbox, struct letter *letter, int code, const char *message)
{
    if (letter->id)
        editor_refuse(&inbox->server->editor, letter->id, code, message);
    else if (code == PROTOCOL_INVALID_PARAMS)
        editor_say(&inbox->server->editor, EDITOR_LOG, "%s: %s", letter->name, message);
    discard(inbox, letter);
}

static void cancel(struct inbox *inbox, struct letter *letter)
{
    const struct sequel *sequel = letter->request.sequel;
    if (sequel && sequel->abandon)
        sequel->abandon(&letter->request);
    refuse(inbox, letter, REFUSAL_CANCELLED, "it was cancelled");
}

static void cancel_id(struct inbox *inbox, json_object *id)
{
    TABLE_FOREACH (struct letter, letter, &inbox->letters)
        if (id && json_object_equal(letter->id, id))
            cancel(inbox, letter);
}

void inbox_take(struct inbox *inbox, struct span text)
{
    struct editor *editor = &inbox->server->editor;
    AUTO_TREE json_object *message = NULL;
    struct error error;
    const char *name = NULL;
    if (tree_parse(text.text, text.length, TREE_STRICT, &message, &error) < 0) {
        editor_refuse(editor, NULL, PROTOCOL_PARSE_ERROR, error.message);
        return;
    }
    json_object *id = json_object_object_get(message, "id");
    json_object *params = json_object_object_get(message, "params");
    bool is_answer = json_object_object_get_ex(message, "result", NULL) ||
                     json_object_object_get_ex(message, "error", NULL);
    if (tree_get_string(message, "method", &name, &error) <= 0) {
        if (!is_answer)
            editor_refuse(editor, id, PROTOCOL_INVALID_REQUEST,
                          "a message is an object with a method");
    } else if (text_equal(name, "$/cancelRequest")) {
        cancel_id(inbox, json_object_object_get(params, "id"));
    } else {
        inbox->n_taken++;
        inbox->size += text.length;
        *TABLE_INSERT(&inbox->letters, inbox->n_taken, struct letter, NULL) = (struct letter){
            {inbox->server, params}, TAKE(message), id, name, lsp_method_find(name), text.length};
    }
}

static void run(struct inbox *inbox, struct letter *letter, request_handler *handle)
{
    struct error error;
    int result = handle(&letter->request, &error);
    if (result == REQUEST_WAITS && handle != letter->request.sequel->resume)
        result = letter->request.sequel->resume(&letter->request, &error);
    if (result == REQUEST_WAITS)
        return;
    if (result < 0) {
        refuse(inbox, letter,
               error.kind == ERROR_INVALID_CONFIG ? PROTOCOL_INVALID_PARAMS : REFUSAL_FAILED,
               error.message);
        return;
    }
    if (letter->id)
        editor_reply(&inbox->server->editor, letter->id, &letter->request.result);
    discard(inbox, letter);
}

/* Returns false if it has to wait for a recording. */
static bool begin(struct inbox *inbox, struct letter *letter)
{
    struct lsp_server *server = inbox->server;
    bool is_greeting = text_equal(letter->name, "initialize");
    if (server->stage == SERVER_GREETED)
        server->stage = SERVER_SERVING;
    if (text_equal(letter->name, "exit") || (is_greeting && server->stage == SERVER_NEW)) {
        run(inbox, letter, letter->method->handle);
    } else if (server->stage == SERVER_NEW) {
        refuse(inbox, letter, REFUSAL_TOO_EARLY, "send initialize first");
    } else if (server->stage == SERVER_SHUT_DOWN || is_greeting) {
        refuse(inbox, letter, PROTOCOL_INVALID_REQUEST,
               is_greeting ? "initialize comes only once" : "only exit may follow shutdown");
    } else if (!letter->method) {
        refuse(inbox, letter, PROTOCOL_METHOD_NOT_FOUND, "there is no such method");
    } else {
        if (letter->method->needs_figures)
            display_watch(&server->display);
        if (letter->method->needs_figures && display_is_busy(&server->display))
            return false;
        run(inbox, letter, letter->method->handle);
    }
    return true;
}

bool inbox_work(struct inbox *inbox)
{
    TABLE_FOREACH (struct letter, letter, &inbox->letters) {
        if (inbox->server->exits)
            break;
        if (letter->request.sequel && inbox->server->stage == SERVER_SHUT_DOWN)
            cancel(inbox, letter);
        else if (letter->request.sequel)
            run(inbox, letter, letter->request.sequel->resume);
        else if (!begin(inbox, letter))
            return true;
    }
    return false;
}

void inbox_done(struct inbox *inbox)
{
    TABLE_FOREACH (struct letter, letter, &inbox->letters)
        cancel(inbox, letter);
}
