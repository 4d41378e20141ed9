/* Emits events as its input says, one command a line, and then prints "done":
 *   event ID A B C D    begin NAME    end NAME    sleep MS    enabled    getpid    sync
 * It is also valid C++. */
#include <kperf/kdebug.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

static volatile int after_call;

#ifdef EARLY
__attribute__((constructor(101))) static void before_main(void)
{
    kdebug_trace(KDBG_EVENTID(DBG_APPS, 0xee, 1), 1, 2, 3, 4);
}
#endif

KEPT static void emitter(const char *text)
{
    char *rest = NULL;
    uint64_t numbers[5];
    for (int i = 0; i < 5; i++)
        numbers[i] = strtoull(i == 0 ? text : rest, &rest, 0);
    kdebug_trace((uint32_t)numbers[0], numbers[1], numbers[2], numbers[3], numbers[4]);
    after_call = 1;
}

KEPT static void obey(const char *command, const char *operand)
{
    if (strcmp(command, "event") == 0)
        emitter(operand);
    if (strcmp(command, "begin") == 0)
        kperf_signpost_begin(operand);
    if (strcmp(command, "end") == 0)
        kperf_signpost_end(operand);
    if (strcmp(command, "sleep") == 0)
        usleep(1000 * strtoul(operand, NULL, 10));
    if (strcmp(command, "enabled") == 0)
        printf("%d\n", kdebug_is_enabled());
    if (strcmp(command, "getpid") == 0) {
        kdebug_trace(KDBG_EVENTID(DBG_APPS, 1, 1), 0, 0, 0, 0);
        after_call = getpid();
    }
    if (strcmp(command, "sync") == 0)
        puts("synced");
    fflush(stdout);
}

int main(void)
{
    char line[1024];
    while (fgets(line, sizeof(line), stdin)) {
        line[strcspn(line, "\n")] = '\0';
        char *operand = line;
        const char *command = strsep(&operand, " ");
        obey(command, operand ? operand : "");
    }
    puts("done");
    return 0;
}
