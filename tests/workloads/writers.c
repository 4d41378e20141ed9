/* writers: a few large writes beside many small ones, to descriptors whose numbers are used again.
 * It prints the port that it listened on. */
#include "spin.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <unistd.h>

static char block[1 << 20];
static int ends[2];

static int checked(long result)
{
    if (result < 0)
        abort();
    return (int)result;
}

PLANTED static void save_blocks(const char *path, const char *label, long length)
{
    int fd = checked(open(path, O_WRONLY | O_CREAT, 0600));
    for (int i = 0; i < 3; i++)
        checked(write(fd, block, sizeof(block)));
    close(fd);
}

PLANTED static void log_lines(void)
{
    int fd = checked(open("log", O_WRONLY | O_CREAT, 0600));
    for (int i = 0; i < 500; i++)
        checked(write(fd, "x\n", 2));
    checked(rename("log", "log.1"));
    checked(fsync(fd));
    checked(unlink("log.1"));
    checked(fdatasync(fd));
    close(fd);
}

PLANTED static void fail_to_write(void)
{
    if (write(-1, block, sizeof(block)) >= 0)
        abort();
}

static void talk(void *address, socklen_t size)
{
    int family = ((struct sockaddr *)address)->sa_family;
    int listener = checked(socket(family, SOCK_STREAM, 0));
    int client = checked(socket(family, SOCK_STREAM, 0));
    checked(bind(listener, address, size));
    checked(listen(listener, 1));
    checked(getsockname(listener, address, &size));
    checked(connect(client, address, size));
    int server = checked(accept(listener, NULL, NULL));
    checked(send(client, "?", 1, 0));
    checked(recv(server, block, 1, 0));
    close(client);
    close(server);
    close(listener);
}

/* Gives the number that is being read from to another file, and then ends the read. */
static void *swap_and_write(void *unused)
{
    usleep(400000);
    checked(dup2(checked(open("/dev/null", O_RDONLY)), ends[0]));
    checked(writev(ends[1], &(struct iovec){"!", 1}, 1));
    return unused;
}

PLANTED static void read_pipe(void)
{
    pthread_t thread;
    checked(pipe(ends));
    pthread_create(&thread, NULL, swap_and_write, NULL);
    checked(read(ends[0], block, 1));
    pthread_join(thread, NULL);
}

int main(void)
{
    struct sockaddr_in internet = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    struct sockaddr_un local = {AF_UNIX, "shop.sock"};
    /* A probe cannot page a string in, so these are on the stack. */
    char names[] = "blocks\0first and second";
    save_blocks(names, names + 7, 5);
    log_lines();
    fail_to_write();
    talk(&internet, sizeof(internet));
    talk(&local, sizeof(local));
    unlink(local.sun_path);
    read_pipe();
    printf("%d\n", ntohs(internet.sin_port));
    return 0;
}
