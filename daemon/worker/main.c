/* kperfd-worker: the sandboxed process that turns one session's raw records into its stream.
 *
 *   analysis thread:    intake -> track -> join (and unwind) -> analyse
 *                                      | handoff
 *   publishing thread:  name -> publish, to each subscriber
 *
 * There are two threads so that the ring keeps draining while debug information loads. They share
 * the handoff, the process's memory budget, and the modules that records mention, of which each
 * thread has its own members (see module.h). Everything else belongs to one of them. A third, the
 * deputy, takes the publishing thread's place towards the daemon while that one is inside the
 * namer. */
#include "daemon/code/runtime/runtimes.h"
#include "daemon/host/budget.h"
#include "daemon/host/sandbox.h"
#include "daemon/worker/analyse/thread.h"
#include "daemon/worker/publish/thread.h"

#include <signal.h>
#include <sys/resource.h>

#define URGENT_NICE (-10)

/* A trigger copies stacks as fast as the target's threads can fire it, and with only a thread's
 * share of a busy machine the worker would lose most. Not for a user without privilege, who could
 * keep it busy at will, nor where waits for a CPU are measured. Whoever set a priority meant it. */
static void choose_priority(const struct setup *setup, const struct config *config)
{
    if (config->events.n_triggers > 0 && !setup->restricted && config->stalls.threshold == 0 &&
        !config->latency.enabled && getpriority(PRIO_PROCESS, 0) == 0)
        setpriority(PRIO_PROCESS, 0, URGENT_NICE);
}

static int start_analysis(const struct publisher *publisher, struct error *error)
{
    struct config *config = NULL;
    if (handoff_init(publisher->handoff, error) < 0 ||
        config_new(publisher->config->tree, &config, error) < 0 || sandbox_enter(error) < 0)
        return error_code(error);
    pthread_t thread;
    int result = pthread_create(&thread, NULL, analysis_thread_run,
                                analysis_thread_new(HELPER_FD_CAPTURE, config,
                                                    publisher->outputs.setup.start, runtimes,
                                                    publisher->handoff));
    return result != 0 ? error_from_errno(error, result, "cannot start the worker's thread") : 0;
}

int main(void)
{
    struct setup setup;
    struct config *config = NULL;
    struct error error;
    if (channel_receive_setup(&setup, &config, &error) < 0) {
        fprintf(stderr, "kperfd-worker: %s\n", error.message);
        return EXIT_FAILURE;
    }
    signal(SIGPIPE, SIG_IGN);
    clock_leave_namespace();
    budget_init(setup.memory_bytes);
    choose_priority(&setup, config);
    elf_version(EV_CURRENT);

    struct handoff handoff;
    struct publisher publisher = {
        config, &handoff, namer_new(runtimes, HELPER_FD_FILES, setup.restricted), {setup}};
    int result = start_analysis(&publisher, &error);
    channel_send_result(HELPER_FD_CONTROL, result, &error);
    if (result == 0)
        publish_thread_run(&publisher, HELPER_FD_CONTROL);
    _exit(EXIT_FAILURE);
}
