#include "client/serve/listen.h"

#include "client/cli/command.h"
#include "proto/base/text.h"

#include <netdb.h>
#include <netinet/tcp.h>

#define BACKLOG 512
/* The kernel's memory for each connection has a limit too. It doubles these. */
#define RECEIVE_BYTES (16 * KIB)
#define SEND_BYTES (128 * KIB)

static int look_up(const char *address, struct addrinfo **found, struct error *error)
{
    const char *colon = strrchr(address, ':');
    uint64_t port = 0;
    if (!colon || colon == address || text_parse_uint(colon + 1, UINT16_MAX, &port) < 0)
        return usage_error(error,
                           "--listen: \"%s\" is not HOST:PORT; write 127.0.0.1:7071, [::1]:7071, "
                           "or 0.0.0.0:7071 for every interface",
                           address);
    bool is_bracketed = address[0] == '[' && colon[-1] == ']';
    AUTO_FREE char *host = is_bracketed ? xstrndup(address + 1, colon - address - 2)
                                        : xstrndup(address, colon - address);
    AUTO_FREE char *service = xasprintf("%u", (unsigned)port);
    int result = getaddrinfo(host, service, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, found);
    if (result != 0)
        return usage_error(error, "--listen: \"%s\": %s; give an address of this machine", host,
                           gai_strerror(result));
    return 0;
}

static void set_option(int fd, int level, int name, int value)
{
    setsockopt(fd, level, name, &value, sizeof(value));
}

static int bind_to(const struct addrinfo *address)
{
    AUTO_CLOSE int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return -errno;
    set_option(fd, SOL_SOCKET, SO_REUSEADDR, true);
    set_option(fd, SOL_SOCKET, SO_RCVBUF, RECEIVE_BYTES);
    set_option(fd, SOL_SOCKET, SO_SNDBUF, SEND_BYTES);
    /* A scraper's connection then comes with its request, and a flood cannot push it out unread. */
    set_option(fd, IPPROTO_TCP, TCP_DEFER_ACCEPT, 1);
    if (bind(fd, address->ai_addr, address->ai_addrlen) < 0 || listen(fd, BACKLOG) < 0)
        return -errno;
    return take_fd(&fd);
}

int listen_at(const char *address, struct error *error)
{
    struct addrinfo *found = NULL;
    if (look_up(address, &found, error) < 0)
        return USAGE_ERROR;
    /* A name may stand for an address of a family that the machine lacks. */
    int fd = -EADDRNOTAVAIL;
    for (const struct addrinfo *each = found; each && (fd == -EADDRNOTAVAIL || fd == -EAFNOSUPPORT);
         each = each->ai_next)
        fd = bind_to(each);
    freeaddrinfo(found);
    if (fd < 0)
        return error_from_errno(error, fd, "cannot listen on %s (choose another with --listen)",
                                address);
    return fd;
}

char *listen_describe(int fd)
{
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof(address);
    char host[NI_MAXHOST] = "";
    char port[NI_MAXSERV] = "";
    getsockname(fd, (struct sockaddr *)&address, &size);
    getnameinfo((struct sockaddr *)&address, size, host, sizeof(host), port, sizeof(port),
                NI_NUMERICHOST | NI_NUMERICSERV);
    return xasprintf(address.ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
}
