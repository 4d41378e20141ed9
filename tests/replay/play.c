/* Usage: play WORKER <TAPE
 * Takes the places of the daemon and the capturer, and prints the stream that the worker makes of
 * TAPE. It needs no privilege. No debug file, perf map or kernel symbol is found. */
#include "daemon/ipc/lookup.h"
#include "proto/base/file.h"
#include "tests/replay/tape.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

/* Returns false at the end. */
static bool read_entry(struct message *message)
{
    struct tape_entry entry;
    if (fread(&entry, sizeof(entry), 1, stdin) != 1)
        return false;
    AUTO_FREE char *file = xmalloc(entry.file_size + 1);
    if (entry.size > MESSAGE_SIZE_MAX || fread(message->data, 1, entry.size, stdin) != entry.size ||
        fread(file, 1, entry.file_size, stdin) != entry.file_size)
        errx(EXIT_FAILURE, "the tape is damaged");
    message->type = entry.type;
    message->size = entry.size;
    message->data[entry.size] = '\0';
    message->fd = entry.type == MESSAGE_FILE ? memfd_create("file", MFD_CLOEXEC) : -1;
    if (message->fd >= 0)
        file_write_all(message->fd, file, entry.file_size);
    return true;
}

static void *send_messages(void *capture)
{
    struct message message;
    while (read_entry(&message)) {
        channel_send(*(int *)capture, message.type, message.data, message.size, message.fd);
        close_fd(&message.fd);
        /* The syncs are on the tape, whenever the worker would like them. */
        while (channel_receive(*(int *)capture, &message, false) > 0)
            continue;
    }
    return NULL;
}

static void *answer_lookups(void *files)
{
    struct message message;
    struct lookup_result absent = {.status = LOOKUP_ABSENT};
    while (channel_receive(*(int *)files, &message, true) > 0)
        channel_send(*(int *)files, MESSAGE_LOOKUP_RESULT, &absent, sizeof(absent), -1);
    return NULL;
}

int main(int argc, char **argv)
{
    struct message setup;
    if (argc != 2 || !read_entry(&setup))
        errx(EXIT_FAILURE, "usage: play WORKER <TAPE");
    if (setup.size != sizeof(tape_layout) || memcmp(setup.data, tape_layout, setup.size) != 0 ||
        !read_entry(&setup))
        errx(EXIT_FAILURE, "the raw records have changed; run tests/replay/save-tapes as root");

    int ends[HELPER_FD_END];
    int output[2];
    pid_t worker = start_helper(argv[1], ends);
    int control = ends[HELPER_FD_CONTROL];
    channel_send(control, MESSAGE_SETUP, setup.data, setup.size, -1);
    await_result(control);
    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, output);
    struct output_request request = {OUTPUT_STREAM};
    channel_send_text(control, MESSAGE_OUTPUT, &request, sizeof(request),
                      setup.data + sizeof(struct setup), output[1]);
    close(output[1]);
    channel_send(control, MESSAGE_START, NULL, 0, -1);

    pthread_t sender;
    pthread_t answerer;
    pthread_create(&sender, NULL, send_messages, &ends[HELPER_FD_CAPTURE]);
    pthread_create(&answerer, NULL, answer_lookups, &ends[HELPER_FD_FILES]);
    char bytes[64 * KIB];
    for (ssize_t size; (size = read(output[0], bytes, sizeof(bytes))) > 0;)
        fwrite(bytes, size, 1, stdout);
    close(control);
    int status = 0;
    waitpid(worker, &status, 0);
    pthread_join(sender, NULL);
    pthread_join(answerer, NULL);
    return status == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
