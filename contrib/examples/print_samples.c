/* Prints the first samples of a running process, with libkperf.
 *
 *     cc print_samples.c $(pkg-config --cflags --libs kperf) -o print_samples
 *     ./print_samples PID
 */
#include <kperf/client.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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
static int create_session(struct kperf_client *client, int pid, char session[32])
{
    char params[256];
    snprintf(params, sizeof(params),
             "{\"config\": {\"target\": {\"pids\": [%d]},"
             " \"actions\": [{\"id\": 1, \"samplers\": [\"ustack\"]}],"
             " \"timers\": [{\"period\": \"10ms\", \"action\": 1}]}}",
             pid);
    char *result = NULL;
    int code = kperf_call(client, "session.create", params, &result);
    if (code == 0)
        sscanf(result, "{\"session\":\"%31[^\"]", session);
    free(result);
    return code;
}

static int print_samples(struct kperf_client *client, int pid)
{
    char session[32] = "";
    if (kperf_connect(client, NULL) < 0 || create_session(client, pid, session) < 0)
        return -1;
    int left = WANTED;
    kperf_on_record(client, on_record, &left);
    kperf_on_notification(client, on_notification, &left);

    char params[96];
    snprintf(params, sizeof(params), "{\"session\": \"%s\", \"resolved\": true}", session);
    if (kperf_call(client, "stream.subscribe", params, NULL) < 0)
        return -1;
    snprintf(params, sizeof(params), "{\"session\": \"%s\"}", session);
    int code = kperf_call(client, "session.start", params, NULL);
    while (code == 0 && left > 0)
        code = kperf_process(client, -1);
    return code;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("Usage: print_samples PID\n", stderr);
        return 2;
    }
    struct kperf_client *client = kperf_client_new();
    int code = print_samples(client, atoi(argv[1]));
    if (code < 0)
        fprintf(stderr, "%s: %s\n", kperf_error_name(client), kperf_error_message(client));
    kperf_client_free(client);
    return code < 0;
}
