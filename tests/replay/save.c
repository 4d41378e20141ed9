/* Usage: save CAPTURER CONFIG TAPE COMMAND...
 * Takes the places of the daemon and the worker, and saves what the capturer makes of COMMAND. It
 * answers no questions, so it cannot save probes or queues. It needs root. */
#include "daemon/host/proc.h"
#include "daemon/ipc/reader.h"
#include "daemon/ipc/tracking.h"
#include "proto/base/duration.h"
#include "proto/base/file.h"
#include "tests/replay/tape.h"

#include <bpf/libbpf.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/wait.h>

#define SYNC_MICROSECONDS 40000
#define SYNCS_PER_FLUSH 3
#define FILE_BYTES_MAX (16 * MIB)

static void put(FILE *tape, uint32_t type, const void *body, size_t size, int fd)
{
    AUTO_BUFFER struct buffer file = {0};
    if (fd >= 0 && lseek(fd, 0, SEEK_SET) == 0 && file_read_fd(fd, FILE_BYTES_MAX, &file) < 0)
        errx(EXIT_FAILURE, "a mapped file is too large for a tape");
    fwrite(&(struct tape_entry){type, size, file.length}, sizeof(struct tape_entry), 1, tape);
    fwrite(body, size, 1, tape);
    fwrite(buffer_string(&file), file.length, 1, tape);
}

static int put_from_ring(void *tape, void *record, size_t size)
{
    put(tape, MESSAGE_RAW, record, size, -1);
    return 0;
}

/* A worker takes its own kernel's vDSO for the target's, which on another machine it is not. */
static bool maps_vdso(const struct message *message)
{
    const struct raw_mapping *mapping = (const struct raw_mapping *)message->data;
    return message->type == MESSAGE_RAW && mapping->header.kind == RAW_MAPPING &&
           text_equal(mapping->path, VDSO_PATH);
}

static void save_messages(int capture, FILE *tape)
{
    struct ring_buffer *ring = NULL;
    struct message message;
    for (uint32_t n_syncs = 0; channel_receive(capture, &message, true) > 0;) {
        if (message.type == MESSAGE_RING) {
            ring = ring_buffer__new(message.fd, put_from_ring, tape, NULL);
            continue;
        }
        if (message.type == MESSAGE_ECHO) {
            channel_send(capture, MESSAGE_ECHO, NULL, 0, -1);
            continue;
        }
        /* By the end of the pause, no earlier record is still being written. */
        if (message.type == MESSAGE_SYNC) {
            usleep(SYNC_MICROSECONDS);
            ring_buffer__consume(ring);
            uint32_t flushes = ++n_syncs % SYNCS_PER_FLUSH == 0;
            channel_send(capture, MESSAGE_WANT_SYNC, &flushes, sizeof(flushes), -1);
        }
        if (!maps_vdso(&message))
            put(tape, message.type, message.data, message.size, message.fd);
        close_fd(&message.fd);
        if (message.type == MESSAGE_END)
            break;
    }
    ring_buffer__free(ring);
}

int main(int argc, char **argv)
{
    AUTO_FCLOSE FILE *tape = argc > 4 ? fopen(argv[3], "we") : NULL;
    if (!tape)
        errx(EXIT_FAILURE, "usage: save CAPTURER CONFIG TAPE COMMAND...");
    pid_t target = fork();
    if (target == 0) {
        raise(SIGSTOP);
        /* The environment would be in each copy of the stack. */
        execve(argv[4], argv + 4, (char *[]){NULL});
        _exit(EXIT_FAILURE);
    }
    waitpid(target, NULL, WUNTRACED);

    struct setup setup = {.start = clock_now(),
                          .memory_bytes = 1024 * MIB,
                          .creator_pid = getpid(),
                          .creator_namespace = proc_own_namespace()};
    AUTO_BUFFER struct buffer whole = {0};
    buffer_append(&whole, &setup, sizeof(setup));
    buffer_append_string(&whole, argv[2]);
    put(tape, TAPE_LAYOUT, tape_layout, sizeof(tape_layout), -1);
    put(tape, MESSAGE_SETUP, whole.data, whole.length, -1);

    int ends[HELPER_FD_END];
    pid_t capturer = start_helper(argv[1], ends);
    int control = ends[HELPER_FD_CONTROL];
    channel_send(control, MESSAGE_SETUP, whole.data, whole.length, -1);
    channel_send(control, MESSAGE_TARGET, &target, sizeof(target), pidfd_open(target, 0));
    channel_send(control, MESSAGE_START, NULL, 0, -1);
    await_result(control);
    kill(target, SIGCONT);
    save_messages(ends[HELPER_FD_CAPTURE], tape);
    close(control);
    waitpid(capturer, NULL, 0);
    return EXIT_SUCCESS;
}
