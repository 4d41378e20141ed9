#include "client/lsp/server.h"

#include "client/lsp/inbox.h"

#include <poll.h>
#include <signal.h>

#define TICK_MS 200

/* Takes all that has come, so that a request that is already cancelled is not worked on. */
static int read_messages(struct inbox *inbox, struct error *error)
{
    struct editor *editor = &inbox->server->editor;
    while (inbox_has_room(inbox)) {
        struct span text;
        int result = framing_next(&editor->framing, &text, error);
        if (result < 0)
            return error_prefix(error, "the editor's message cannot be read");
        if (result > 0)
            inbox_take(inbox, text);
        else if (!editor_read(editor))
            break;
    }
    return 0;
}

static int serve(struct lsp_server *server, struct inbox *inbox, struct error *error)
{
    for (;;) {
        if (read_messages(inbox, error) < 0)
            return error_code(error);
        bool was_full = !inbox_has_room(inbox);
        bool is_held_up = inbox_work(inbox);
        if (server->exits || (server->editor.input < 0 && !is_held_up && !was_full))
            return server->stage == SERVER_SHUT_DOWN ? EXIT_SUCCESS : EXIT_FAILURE;
        bool is_serving = server->stage == SERVER_SERVING;
        bool is_busy = is_serving && display_is_busy(&server->display);
        bool has_room = inbox_has_room(inbox);
        struct pollfd fds[] = {{has_room ? server->editor.input : -1, POLLIN, 0},
                               {server->runs.recorder.link, POLLIN, 0}};
        poll(fds, ARRAY_LENGTH(fds), is_busy || (was_full && has_room) ? 0 : TICK_MS);
        runs_tick(&server->runs);
        if (is_serving)
            display_tick(&server->display);
    }
}

int lsp_serve(const struct arguments *arguments, struct error *error)
{
    struct lsp_server server = {arguments, .display.editor = &server.editor};
    struct inbox inbox = {&server};
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    runs_init(&server.runs, &server.display);
    int result = editor_attach(&server.editor, error) ?: serve(&server, &inbox, error);
    inbox_done(&inbox);
    runs_done(&server.runs);
    display_done(&server.display);
    editor_done(&server.editor);
    return result;
}
