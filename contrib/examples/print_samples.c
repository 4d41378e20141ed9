/* Prints the first samples of a running process or a command, with libkperf.
 *
 *     cc print_samples.c $(pkg-config --cflags --libs kperf) -o print_samples
 *     ./print_samples PID
 *     ./print_samples -- COMMAND ARG...
 */
#include <kperf/client.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#define WANTED 10

static void on_record(const char *session, const char *record, size_t length, void *user)
{
    static const char sample[] = "{\"type\":\"sample\"";
    int *left = user;
    if (*left > 0 && length > strlen(sample) && strncmp(record, sample, strlen(sample)) == 0) {
        printf("%.*s\n", (int)length, record);
        (*left)--;
    }
}

static void on_notification(const char *method, const char *params, size_t length, void *user)
{
    if (strcmp(method, "session.ended") == 0)
        *(int *)user = 0;
}

/* A real program would use its JSON library for this. */
static int create_session(struct kperf_client *client, int pid, bool is_held, char session[32])
{
    char params[256];
    snprintf(params, sizeof(params),
             "{\"config\": {\"target\": {\"pids\": [%d], \"from\": \"%s\"},"
             " \"actions\": [{\"id\": 1, \"samplers\": [\"ustack\"]}],"
             " \"timers\": [{\"period\": \"10ms\", \"action\": 1}]}}",
             pid, is_held ? "exec" : "now");
    char *result = NULL;
    int code = kperf_call(client, "session.create", params, &result);
    if (code == 0)
        sscanf(result, "{\"session\":\"%31[^\"]", session);
    free(result);
    return code;
}

static int print_samples(struct kperf_client *client, int pid, bool is_held)
{
    char session[32] = "";
    if (kperf_connect(client, NULL) < 0 || create_session(client, pid, is_held, session) < 0)
        return -1;
    setvbuf(stdout, NULL, _IOLBF, 0); /* A command shares it. */
    int left = WANTED;
    kperf_on_record(client, on_record, &left);
    kperf_on_notification(client, on_notification, &left);

    char params[96];
    snprintf(params, sizeof(params), "{\"session\": \"%s\", \"resolved\": true}", session);
    if (kperf_call(client, "stream.subscribe", params, NULL) < 0)
        return -1;
    snprintf(params, sizeof(params), "{\"session\": \"%s\"}", session);
    int code = kperf_call(client, "session.start", params, NULL);
    if (code == 0 && is_held)
        code = kperf_release(client);
    while (code == 0 && left > 0)
        code = kperf_process(client, -1);
    return code;
}

int main(int argc, char **argv)
{
    bool launches = argc > 2 && strcmp(argv[1], "--") == 0;
    if (argc != 2 && !launches) {
        fputs("Usage: print_samples (PID | -- COMMAND ARG...)\n", stderr);
        return 2;
    }
    struct kperf_client *client = kperf_client_new();
    int pid = launches ? kperf_launch(client, argv + 2, NULL, NULL) : atoi(argv[1]);
    int code = pid < 0 ? pid : print_samples(client, pid, launches);
    if (code < 0)
        fprintf(stderr, "%s: %s\n", kperf_error_name(client), kperf_error_message(client));
    kperf_client_free(client);
    if (launches && code == 0)
        waitpid(pid, NULL, 0);
    return code < 0;
}
