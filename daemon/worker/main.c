#include "daemon/host/budget.h"
#include "daemon/host/sandbox.h"
#include "daemon/worker/analyse/analysis.h"
#include "daemon/worker/handoff/handoff.h"
#include "daemon/worker/publish/publisher.h"
#include "proto/base/duration.h"

#include <libelf.h>
#include <pthread.h>
#include <signal.h>

#ifdef __SANITIZE_ADDRESS__
/* The leak checker needs ptrace and /proc, which the sandbox denies. */
int __lsan_is_turned_off(void);
int __lsan_is_turned_off(void)
{
    return 1;
}
#endif

static int start(struct config *config, struct error *error)
{
    struct config *analysis_copy = NULL;
    if (handoff_init(error) < 0 || config_new(config->tree, &analysis_copy, error) < 0 ||
        sandbox_enter(error) < 0)
        return error_code(error);
    pthread_t thread;
    int result = pthread_create(&thread, NULL, analysis_run, analysis_copy);
    return result != 0 ? error_from_errno(error, result, "cannot start the worker's thread") : 0;
}

int main(void)
{
    static struct message message;
    struct config *config = NULL;
    struct error error;
    if (channel_receive_setup(&message, &worker_setup, &config, &error) < 0) {
        fprintf(stderr, "kperfd-worker: %s\n", error.message);
        return EXIT_FAILURE;
    }
    signal(SIGPIPE, SIG_IGN);
    clock_leave_namespace();
    budget_init(worker_setup.memory_bytes);
    elf_version(EV_CURRENT);

    int result = start(config, &error);
    channel_send_result(HELPER_FD_CONTROL, result, &error);
    if (result == 0)
        publisher_run(config);
    /* The other thread may still be running, so no exit handlers. */
    _exit(result == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
}
