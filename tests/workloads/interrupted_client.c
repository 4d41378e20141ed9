/* Usage: interrupted_client SOCKET. Makes one large call through libkperf while a timer's handler
 * interrupts it all the time, and prints the result or the error. */
#include <kperf/client.h>

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>

#define PADDING_BYTES 900000
#define WAITS_TO_TELL 50

static void on_alarm(int number)
{
}

static int on_wait(void *count)
{
    if (++*(int *)count == WAITS_TO_TELL) {
        puts("waiting");
        fflush(stdout);
    }
    return 0;
}

int main(int argc, char **argv)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
    int n_waits = 0;
    char *params = NULL;
    char *result = NULL;
    struct kperf_client *client = kperf_client_new();
    kperf_on_wait(client, on_wait, &n_waits);
    if (asprintf(&params, "{\"padding\": \"%*s\"}", PADDING_BYTES, "") < 0)
        return EXIT_FAILURE;
    if (kperf_connect(client, argv[1]) == 0)
        kperf_call(client, "echo", params, &result);
    puts(result ?: kperf_error_message(client));
    free(result);
    free(params);
    kperf_client_free(client);
    return EXIT_SUCCESS;
}
