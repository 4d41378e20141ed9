/* A tape is what a capturer sent in one run, with the ring's records among its messages. It starts
 * with the layout of those records and with the worker's setup. */
#pragma once

#include "daemon/ipc/channel.h"
#include "daemon/ipc/sampling.h"
#include "daemon/ipc/stall.h"
#include "proto/base/buffer.h"

#include <err.h>
#include <fcntl.h>

#define TAPE_LAYOUT MESSAGE_FILES_BASE

/* The message follows, and then the contents of the file that came with it. */
struct tape_entry {
    uint32_t type;
    uint32_t size;
    uint32_t file_size;
};

/* Raw records are no stable ABI, so a tape serves only a build that has the same ones. */
static const uint32_t tape_layout[] = {
    sizeof(struct setup),     sizeof(struct sync),           sizeof(struct raw_sample),
    sizeof(struct raw_state), sizeof(struct raw_capture),    sizeof(struct raw_mapping),
    sizeof(struct raw_stall), sizeof(struct raw_pet_weight), MESSAGE_END,
};

/* Starts PROGRAM as the daemon would, and gives the other ends of its channels, by HELPER_FD_. */
static inline pid_t start_helper(const char *program, int ours[HELPER_FD_END])
{
    int theirs[HELPER_FD_END];
    for (int fd = HELPER_FD_CONTROL; fd < HELPER_FD_END; fd++) {
        int ends[2];
        if (channel_pair(ends) < 0)
            err(EXIT_FAILURE, "socketpair");
        ours[fd] = ends[1];
        theirs[fd] = fcntl(ends[0], F_DUPFD_CLOEXEC, HELPER_FD_END);
        close(ends[0]);
    }
    pid_t pid = fork();
    for (int fd = HELPER_FD_CONTROL; fd < HELPER_FD_END; fd++)
        pid == 0 ? dup2(theirs[fd], fd) : close(theirs[fd]);
    if (pid == 0) {
        execl(program, program, NULL);
        err(EXIT_FAILURE, "%s", program);
    }
    return pid;
}

static inline void await_result(int control)
{
    struct message message;
    if (channel_receive(control, &message, true) <= 0 || message.type != MESSAGE_RESULT)
        errx(EXIT_FAILURE, "the helper did not start as it should");
    const struct error *result = (const struct error *)message.data;
    if (result->kind != ERROR_NONE)
        errx(EXIT_FAILURE, "%s", result->message);
}
