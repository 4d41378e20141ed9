/* A capturer, a worker or an archiver, as a child process with a control channel. */
#pragma once

#include "daemon/ipc/channel.h"
#include "daemon/server/server.h"

#define HELPER_GRACE (10 * SECOND)

/* MESSAGE is null, once, when the helper has gone. The callback may free the helper. */
typedef void helper_callback(const struct message *message, void *user);

struct helper;

struct helper_request {
    const char *program;
    int capture_fd; /* these two become the child's, and stay the caller's too; or are -1 */
    int files_fd;
    uid_t uid; /* for whom */
    /* The process is there, or else FAILURE says why not. It may free the helper. */
    void (*on_launched)(const struct error *failure, void *user);
    helper_callback *on_message;
    void *user;
};

/* Launches it as an errand, since that waits for an exec. Its channel takes messages at once. */
int helper_spawn(struct server *server, const struct helper_request *request,
                 struct helper **helper, struct error *error);
/* Kills it. */
void helper_free(struct helper *helper);
/* The same, once it has had HELPER_GRACE to take what it made out of the kernel. */
void helper_dismiss(struct helper *helper);

/* The control channel, which never blocks; -1 for a null HELPER. */
int helper_channel(const struct helper *helper);
/* 0 until it has been launched. */
pid_t helper_pid(const struct helper *helper);
/* As proc_read_memory(); 0 for a null HELPER. */
uint64_t helper_memory(const struct helper *helper);

void helpers_reap(void);
/* At exit: waits for the children that were killed or dismissed. */
void helpers_wait(struct server *server);
