/* The capturer, against a worker that reads nothing until its lookup has been answered. */
#include "daemon/capturer/feed.h"
#include "daemon/capturer/lookup.h"
#include "daemon/ipc/lookup.h"
#include "daemon/ipc/raw.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <sys/wait.h>

/* Far more than a socket holds. */
#define N_RECORDS 100000
#define HIGH_FD 100

static int connect_at(int fd)
{
    int ends[2];
    assert_int_equal(channel_pair(ends), 0);
    int ours = fcntl(ends[0], F_DUPFD, HIGH_FD);
    int theirs = fcntl(ends[1], F_DUPFD, HIGH_FD);
    close(ends[0]);
    close(ends[1]);
    assert_int_equal(dup2(ours, fd), fd);
    return theirs;
}

static int act_as_worker(int capture, int files)
{
    struct message message;
    struct lookup_request request = {.place = LOOKUP_KERNEL_SYMBOL};
    channel_send(files, MESSAGE_LOOKUP, &request, sizeof(request), -1);
    if (channel_receive(files, &message, true) <= 0 || message.type != MESSAGE_LOOKUP_RESULT)
        return EXIT_FAILURE;
    for (uint64_t count = 0; count < N_RECORDS; count++)
        if (channel_receive(capture, &message, true) <= 0 ||
            ((const struct raw_lost *)message.data)->count != count)
            return EXIT_FAILURE;
    return EXIT_SUCCESS;
}

static void test_a_capturer_that_waits_for_the_worker_still_answers_it(void **state)
{
    int capture = connect_at(HELPER_FD_CAPTURE);
    int files = connect_at(HELPER_FD_FILES);
    fcntl(HELPER_FD_CAPTURE, F_SETFL, O_NONBLOCK);
    pid_t worker = fork();
    if (worker == 0)
        _exit(act_as_worker(capture, files));
    close(capture);
    struct capturer capturer = {.setup.backend = BACKEND_PERF, .answer_lookup = lookup_answer};
    capturer.lookups = &(struct lookups){&capturer};
    for (uint64_t count = 0; count < N_RECORDS; count++)
        feed_lost(&capturer, 0, count, "planted");
    int status = -1;
    waitpid(worker, &status, 0);
    assert_int_equal(status, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_capturer_that_waits_for_the_worker_still_answers_it)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
