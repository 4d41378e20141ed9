/* debug.attach, which proto/rpc/fetching.h describes. */
#include "daemon/methods/methods.h"

#include <sys/socket.h>

static bool is_packet_socket(int fd)
{
    int type = 0;
    socklen_t size = sizeof(type);
    return getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &size) == 0 && type == SOCK_SEQPACKET;
}

int method_debug_attach(struct call *call, struct session *session, struct error *error)
{
    AUTO_CLOSE int socket = take_fd(&call->connection->passed_fd);
    if (!is_packet_socket(socket))
        return error_set(error, ERROR_INVALID_CONFIG,
                         "send one end of a SOCK_SEQPACKET pair with this request, as SCM_RIGHTS");
    if (!session->run || !session->run->worker)
        return error_set(error, ERROR_NOT_FOUND, "session %s is not running; start it first",
                         session->id);
    struct output_request request = {.kind = OUTPUT_DEBUG};
    if (channel_send(helper_channel(session->run->worker), MESSAGE_OUTPUT, &request,
                     sizeof(request), socket) < 0)
        return error_set(error, ERROR_BUSY, "the session's worker is not answering; try again");
    call_answer(call, json_object_new_object());
    return 0;
}
