#include "daemon/server/rpc/passing.h"

#include "daemon/host/alarm.h"
#include "proto/base/descriptor.h"
#include "proto/base/duration.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/socket.h>

#define LINGER_MAX (100 * MICROSECOND)

struct receipt {
    struct errands *errands;
    int socket;
    uid_t uid;
    int passed;
    ssize_t size;
    passing_callback *callback;
    void *user;
    char bytes[PASSING_READ_BYTES];
};

ssize_t passing_read(int fd, char *bytes)
{
    struct msghdr header = {.msg_iov = &(struct iovec){bytes, PASSING_READ_BYTES}, .msg_iovlen = 1};
    ssize_t size = recvmsg(fd, &header, MSG_PEEK | MSG_DONTWAIT);
    if (size < 0 && errno == ENOTSOCK)
        size = PASSING_READ_BYTES;
    if (header.msg_flags & MSG_CTRUNC)
        return -EWOULDPASS;
    if (size > 0)
        size = read(fd, bytes, size);
    return size < 0 ? -errno : size;
}

/* A signal ends the wait of a socket that lingers. */
static void on_alarm(int number)
{
}

static bool is_packet_socket(int fd)
{
    int type = 0;
    socklen_t size = sizeof(type);
    return getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &size) == 0 && type == SOCK_SEQPACKET;
}

static void receive(void *data)
{
    struct receipt *receipt = data;
    CLEANUP(alarm_done) struct alarm alarm;
    alarm_set(&alarm, CLOCK_MONOTONIC, LINGER_MAX, on_alarm);
    receipt->size = descriptor_receive(receipt->socket, receipt->bytes, sizeof(receipt->bytes),
                                       &receipt->passed, MSG_DONTWAIT);
    if (!is_packet_socket(receipt->passed))
        close_fd(&receipt->passed);
    close_fd(&receipt->socket);
}

static void finish_receipt(void *data, bool is_abandoned)
{
    AUTO_FREE struct receipt *receipt = data;
    struct errands *errands = receipt->errands;
    passing_close(errands, receipt->socket, receipt->uid);
    if (is_abandoned)
        passing_close(errands, receipt->passed, receipt->uid);
    else
        receipt->callback((struct span){receipt->bytes, MAX(receipt->size, 0)}, receipt->passed,
                          receipt->user);
}

struct errand *passing_receive(struct errands *errands, int socket, uid_t uid,
                               passing_callback *callback, void *user)
{
    static const struct errand_kind receiving = {receive, finish_receipt};
    struct receipt *receipt = XNEW(struct receipt, errands, fcntl(socket, F_DUPFD_CLOEXEC, 0), uid,
                                   -1, .callback = callback, .user = user);
    return errand_begin(errands, &receiving, uid, receipt);
}

static void close_now(void *socket)
{
    CLEANUP(alarm_done) struct alarm alarm;
    alarm_set(&alarm, CLOCK_MONOTONIC, LINGER_MAX, on_alarm);
    close_fd(socket);
}

static void finish_closing(void *socket, bool is_abandoned)
{
    free(socket);
}

void passing_close(struct errands *errands, int socket, uid_t uid)
{
    static const struct errand_kind closing = {close_now, finish_closing};
    if (socket >= 0)
        errand_begin(errands, &closing, uid, xcopy(&socket, sizeof(socket)));
}

void passing_hang_up(struct errands *errands, int socket, uid_t uid)
{
    int n_unread = 0;
    if (shutdown(socket, SHUT_RDWR) == 0 && ioctl(socket, FIONREAD, &n_unread) == 0 &&
        n_unread == 0)
        close(socket);
    else
        passing_close(errands, socket, uid);
}
