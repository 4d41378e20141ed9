#include "client/lsp/wire/editor.h"

#include "proto/base/file.h"
#include "proto/base/json/write.h"
#include "proto/base/text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdarg.h>

#define READ_BYTES (64 * KIB)

int editor_attach(struct editor *editor, struct error *error)
{
    AUTO_CLOSE int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    *editor = (struct editor){fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0),
                              fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0),
                              {FRAMING_HEADERS, EDITOR_MESSAGE_MAX}};
    if (editor->input < 0 || editor->output < 0 || dup2(nothing, STDIN_FILENO) < 0 ||
        dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        return error_from_errno(error, errno, "cannot take over standard input and output");
    return 0;
}

void editor_done(struct editor *editor)
{
    close_fd(&editor->input);
    close_fd(&editor->output);
    framing_done(&editor->framing);
}

bool editor_read(struct editor *editor)
{
    struct buffer *input = &editor->framing.input;
    if (poll(&(struct pollfd){editor->input, POLLIN, 0}, 1, 0) <= 0)
        return false;
    ssize_t size = read(editor->input, buffer_reserve(input, READ_BYTES), READ_BYTES);
    if (size == 0 || (size < 0 && errno != EINTR && errno != EAGAIN))
        close_fd(&editor->input);
    input->length += size > 0 ? size : 0;
    return size > 0;
}

static void begin_message(struct buffer *out)
{
    json_open(out, NULL, '{');
    json_put_string(out, "jsonrpc", "2.0");
}

static void send_message(struct editor *editor, struct buffer *out)
{
    json_close(out, '}');
    struct framing_wrapper wrapper = framing_wrap(FRAMING_HEADERS, out->length);
    if (file_write_all(editor->output, wrapper.before, strlen(wrapper.before)) < 0 ||
        file_write_all(editor->output, out->data, out->length) < 0)
        close_fd(&editor->input);
}

static void begin_reply(struct buffer *out, json_object *id)
{
    begin_message(out);
    json_put_raw(out, "id", tree_text(id), strlen(tree_text(id)));
}

void editor_reply(struct editor *editor, json_object *id, const struct buffer *result)
{
    AUTO_BUFFER struct buffer out = {0};
    begin_reply(&out, id);
    json_put_raw(&out, "result", result->length > 0 ? result->data : "null",
                 result->length ?: strlen("null"));
    send_message(editor, &out);
}

/* Editors make links of Markdown in a message, and a link can run a command. */
static void put_message(struct buffer *out, const char *before, const char *message)
{
    AUTO_BUFFER struct buffer printable = {0};
    AUTO_BUFFER struct buffer text = {0};
    text_append_printable(&printable, message);
    buffer_append_string(&text, before);
    for (const char *at = buffer_string(&printable); *at != '\0'; at++)
        buffer_printf(&text, text_after(at, "](") ? "%c " : "%c", *at);
    json_put_string(out, "message", buffer_string(&text));
}

void editor_refuse(struct editor *editor, json_object *id, int code, const char *message)
{
    AUTO_BUFFER struct buffer out = {0};
    begin_reply(&out, id);
    json_open(&out, "error", '{');
    json_put_int(&out, "code", code);
    put_message(&out, "", message);
    json_close(&out, '}');
    send_message(editor, &out);
}

/* PARAMS may be null. Nothing depends on the answer to a request. */
static void call(struct editor *editor, bool is_request, const char *method, struct buffer *params)
{
    AUTO_BUFFER struct buffer out = {0};
    begin_message(&out);
    if (is_request)
        json_put_uint(&out, "id", ++editor->last_id);
    json_put_string(&out, "method", method);
    if (params) {
        json_open(&out, "params", '{');
        buffer_append(&out, params->data, params->length);
        json_close(&out, '}');
    }
    send_message(editor, &out);
}

void editor_say(struct editor *editor, enum editor_level level, const char *format, ...)
{
    char message[2 * ERROR_MESSAGE_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    AUTO_BUFFER struct buffer params = {0};
    json_put_uint(&params, "type", level);
    put_message(&params, "kperf: ", message);
    call(editor, false, level == EDITOR_LOG ? "window/logMessage" : "window/showMessage", &params);
}

void editor_refresh(struct editor *editor)
{
    if (editor->refreshes_hints)
        call(editor, true, "workspace/inlayHint/refresh", NULL);
    if (editor->refreshes_lenses)
        call(editor, true, "workspace/codeLens/refresh", NULL);
}

void editor_announce(struct editor *editor)
{
    call(editor, false, "$/kperf/shown", NULL);
}

static void send_progress(struct editor *editor, const struct task *task, const char *kind,
                          const char *message)
{
    AUTO_BUFFER struct buffer params = {0};
    json_put_string(&params, "token", task->token);
    json_open(&params, "value", '{');
    json_put_string(&params, "kind", kind);
    if (text_equal(kind, "begin")) {
        json_put_string(&params, "title", task->title);
        json_put_bool(&params, "cancellable", task->can_be_cancelled);
    }
    if (message)
        put_message(&params, "", message);
    json_close(&params, '}');
    call(editor, false, "$/progress", &params);
}

void editor_report_task(struct editor *editor, struct task *task, const char *message)
{
    bool is_new = task->token[0] == '\0';
    if (!editor->shows_progress || (!is_new && text_equal(message, task->message)))
        return;
    snprintf(task->message, sizeof(task->message), "%s", message);
    if (is_new) {
        AUTO_BUFFER struct buffer params = {0};
        snprintf(task->token, sizeof(task->token), "kperf/%s/%" PRIu64, task->title,
                 ++editor->last_id);
        json_put_string(&params, "token", task->token);
        call(editor, true, "window/workDoneProgress/create", &params);
    }
    send_progress(editor, task, is_new ? "begin" : "report", message);
}

void editor_end_task(struct editor *editor, struct task *task)
{
    if (task->token[0] != '\0')
        send_progress(editor, task, "end", NULL);
    task->token[0] = '\0';
}
