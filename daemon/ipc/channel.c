#include "daemon/ipc/channel.h"

#include "proto/base/descriptor.h"
#include "proto/config/config.h"

#include <string.h>
#include <sys/socket.h>

/* Asks for more than the kernel's default; it grants what net.core.wmem_max allows. */
#define CHANNEL_BUFFER_BYTES (4 * MIB)

int channel_pair(int ends[2])
{
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return -errno;
    int size = CHANNEL_BUFFER_BYTES;
    setsockopt(ends[0], SOL_SOCKET, SO_SNDBUF, &size, sizeof(size));
    return 0;
}

int channel_send_text(int channel, uint32_t type, const void *body, size_t size, const char *text,
                      int fd)
{
    struct iovec parts[] = {
        {&type, sizeof(type)}, {(void *)body, size}, {(void *)text, text ? strlen(text) : 0}};
    if (size + parts[2].iov_len > MESSAGE_SIZE_MAX)
        return -EMSGSIZE;
    ssize_t sent = descriptor_send_parts(channel, parts, ARRAY_LENGTH(parts), fd, 0);
    return sent < 0 ? (int)sent : 0;
}

int channel_receive(int channel, struct message *message, bool wait)
{
    struct iovec parts[] = {{&message->type, sizeof(message->type)},
                            {message->data, MESSAGE_SIZE_MAX}};
    /* With MSG_TRUNC the size is the message's own, even if it did not fit. */
    ssize_t size = descriptor_receive_parts(channel, parts, ARRAY_LENGTH(parts), &message->fd,
                                            MSG_TRUNC | (wait ? 0 : MSG_DONTWAIT));
    if (size < 0)
        return size == -EAGAIN ? 0 : -EPIPE;
    if ((size_t)size < sizeof(message->type) ||
        (size_t)size > sizeof(message->type) + MESSAGE_SIZE_MAX) {
        close_fd(&message->fd);
        return -EPIPE;
    }
    message->size = size - sizeof(message->type);
    message->data[message->size] = '\0';
    return 1;
}

int channel_send_result(int channel, int result, const struct error *error)
{
    enum error_kind kind = result < 0 ? error->kind : ERROR_NONE;
    return channel_send_text(channel, MESSAGE_RESULT, &kind, sizeof(kind),
                             result < 0 ? error->message : NULL, -1);
}

int channel_receive_setup(struct setup *setup, struct config **config, struct error *error)
{
    struct message message;
    if (channel_receive(HELPER_FD_CONTROL, &message, true) <= 0 || message.type != MESSAGE_SETUP ||
        message.size < sizeof(*setup))
        return error_set(error, ERROR_INTERNAL, "this is a part of kperfd; only kperfd starts it");
    memcpy(setup, message.data, sizeof(*setup));
    return config_new_from_text(message.data + sizeof(*setup), message.size - sizeof(*setup),
                                config, error);
}

int channel_open_output(int channel, enum output_kind kind, bool resolved, const char *text,
                        struct error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) < 0)
        return error_from_errno(error, errno, "cannot open a stream");
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    struct output_request request = {.kind = kind, .resolved = resolved};
    if (channel_send_text(channel, MESSAGE_OUTPUT, &request, sizeof(request), text, theirs) < 0)
        return error_set(error, ERROR_BUSY,
                         "the session's worker or archiver is not answering; try again");
    return take_fd(&ours);
}
