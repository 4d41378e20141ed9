/* libkperf: a client for kperfd. Link with `pkg-config --libs kperf`.
 *
 * Parameters, results and records are JSON text, so any JSON library will do. A client belongs to
 * one thread at a time. A function that fails returns a negative errno, and kperf_error_name() and
 * kperf_error_message() say why. A signal handler never makes one fail. Running out of memory
 * aborts. */
#ifndef KPERF_CLIENT_H
#define KPERF_CLIENT_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

struct kperf_client;

/* The texts last for the call, and RECORD and PARAMS are not terminated. A callback must not call
 * kperf_call() or kperf_process(). */
typedef void kperf_record_callback(const char *session, const char *record, size_t length,
                                   void *user);
typedef void kperf_notification_callback(const char *method, const char *params, size_t length,
                                         void *user);
/* Returns 0 to go on waiting, and anything else to give up. */
typedef int kperf_wait_callback(void *user);
/* Runs in a forked child, so it may make only the calls that are safe in a signal handler. */
typedef void kperf_prepare_callback(void *user);

struct kperf_client *kperf_client_new(void);
/* Disconnects, which ends the sessions that are not persistent, and waits for a private daemon. */
void kperf_client_free(struct kperf_client *client);

/* Connects to SOCKET_PATH. If that is null: to $KPERF_SOCKET, else to the system service, else,
 * where there is none, to a private daemon. A named socket that fails is never replaced. */
int kperf_connect(struct kperf_client *client, const char *socket_path);
/* Starts a private `kperfd --stdio`, in its own process group so that Ctrl-C spares it. */
int kperf_connect_private(struct kperf_client *client);

/* Gets each record of each `stream.records`. */
void kperf_on_record(struct kperf_client *client, kperf_record_callback *callback, void *user);
/* Gets every other notification, such as `session.ended`. */
void kperf_on_notification(struct kperf_client *client, kperf_notification_callback *callback,
                           void *user);

/* Is asked at least ten times a second while connecting, a call or kperf_client_free() waits for
 * the daemon. Giving up fails with -ECANCELED and closes the connection; in kperf_client_free() it
 * kills a private daemon. Without a callback those waits have no end. */
void kperf_on_wait(struct kperf_client *client, kperf_wait_callback *callback, void *user);

/* Calls METHOD and waits for its answer, running the callbacks meanwhile. PARAMS and RESULT may be
 * null. The caller frees *RESULT with free(). */
int kperf_call(struct kperf_client *client, const char *method, const char *params, char **result);
/* The same, sending a copy of FD with the request, as `debug.attach` needs. */
int kperf_call_with_fd(struct kperf_client *client, const char *method, const char *params, int fd,
                       char **result);
/* Waits up to TIMEOUT_MS (-1 for ever) for input, and runs the callbacks for what came. A signal
 * handler may end the wait early. */
int kperf_process(struct kperf_client *client, int timeout_ms);
/* For an event loop: call kperf_process(client, 0) whenever this is readable. */
int kperf_fd(const struct kperf_client *client);

/* Starts COMMAND, a null-terminated list of words, as a child that is held before it executes, and
 * returns its pid. Start a session with "target": {"pids": [PID], "from": "exec"}, and then call
 * kperf_release(): the session sees the program from its first instruction. PREPARE, which may be
 * null, runs in the child once it is released, to change its folder or its standard streams. A
 * client holds one command at a time, and kperf_client_free() ends one that is still held. */
int kperf_launch(struct kperf_client *client, char *const *command, kperf_prepare_callback *prepare,
                 void *user);
/* Lets that command execute, and returns once it has. The caller then waits for it with waitpid().
 * If it cannot be executed this fails, and there is nothing to wait for. */
int kperf_release(struct kperf_client *client);

/* Of the latest failure: its stable name, such as "invalid_config", and what to do about it. */
const char *kperf_error_name(const struct kperf_client *client);
const char *kperf_error_message(const struct kperf_client *client);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
