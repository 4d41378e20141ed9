/* debug.attach, which proto/wire/fetching.h describes. */
#include "daemon/server/methods/methods.h"
#include "daemon/server/rpc/passing.h"

static int attach(int socket, const struct session *session, struct error *error)
{
    if (socket < 0)
        return error_set(error, ERROR_INVALID_CONFIG,
                         "send one end of a SOCK_SEQPACKET pair with this request, as SCM_RIGHTS");
    if (!session->run || !session->run->worker)
        return error_set(error, ERROR_NOT_FOUND, "session %s is not running; start it first",
                         session->id);
    struct output_request request = {.kind = OUTPUT_DEBUG};
    if (channel_send(helper_channel(session->run->worker), MESSAGE_OUTPUT, &request,
                     sizeof(request), socket) < 0)
        return error_set(error, ERROR_BUSY, "the session's worker is not answering; try again");
    return 0;
}

int method_debug_attach(struct call *call, struct session *session, struct error *error)
{
    int socket = take_fd(&call->connection->passed_fd);
    int result = attach(socket, session, error);
    passing_close(call->connection->server->errands, socket, call->connection->peer.user.uid);
    if (result == 0)
        call_answer(call, json_object_new_object());
    return result;
}
