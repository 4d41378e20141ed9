/* Usage: frames CASE [MILLISECONDS]. Spins in leaf() under one odd kind of frame. */
#include "../spin.h"

#include <alloca.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define STACK_BYTES (256UL * 1024)

static long milliseconds = 80;

PLANTED static void leaf(void)
{
    spin_ms(milliseconds);
}

PLANTED static void descend(int depth)
{
    volatile char frame[4096];
    frame[0] = 0;
    if (depth > 1)
        descend(depth - 1);
    else
        leaf();
    frame[1] = frame[0];
}

PLANTED static void deep(void)
{
    descend(100);
}

PLANTED static void too_deep(void)
{
    descend(200);
}

PLANTED static void hole(void)
{
    volatile char *untouched = alloca(STACK_BYTES + milliseconds % 2);
    untouched[0] = 0;
    leaf();
}

PLANTED static int compare(const void *left, const void *right)
{
    leaf();
    return *(const int *)left - *(const int *)right;
}

PLANTED static void sort(void)
{
    qsort((int[]){2, 1}, 2, sizeof(int), compare);
}

PLANTED static void read_clock(void)
{
    struct timespec now;
    for (uint64_t end = thread_cpu_ns() + milliseconds * 1000000ULL; thread_cpu_ns() < end;)
        for (int i = 0; i < 10000; i++)
            clock_gettime(CLOCK_MONOTONIC, &now);
}

static volatile sig_atomic_t handled;

PLANTED static void handler(int number)
{
    leaf();
    handled = 1;
}

PLANTED static void interrupted(void)
{
    ualarm(2000, 0);
    while (!handled)
        continue;
}

static void mask_alarm(int how)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGALRM);
    pthread_sigmask(how, &signals, NULL);
}

PLANTED static void in_handler(void)
{
    mask_alarm(SIG_UNBLOCK);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    interrupted();
}

static char *new_stack(void)
{
    return mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

PLANTED static void on_signal_stack(void)
{
    sigaltstack(&(stack_t){.ss_sp = new_stack(), .ss_size = STACK_BYTES}, NULL);
    in_handler();
}

#ifdef __GLIBC__
static int fiber_depth = 2;

PLANTED static void fiber_main(void)
{
    descend(fiber_depth);
}

PLANTED static void fiber(void)
{
    ucontext_t home;
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = new_stack(), .ss_size = STACK_BYTES};
    context.uc_link = &home;
    makecontext(&context, fiber_main, 0);
    swapcontext(&home, &context);
}

PLANTED static void deep_fiber(void)
{
    fiber_depth = 40;
    fiber();
}
#else
#define fiber NULL
#define deep_fiber NULL
#endif

PLANTED static int cloned_main(void *unused)
{
    leaf();
    return 0;
}

PLANTED static void cloned(void)
{
    waitpid(clone(cloned_main, new_stack() + STACK_BYTES, SIGCHLD, NULL), NULL, 0);
}

PLANTED static void forked(void)
{
    pid_t child = fork();
    if (child == 0) {
        descend(30);
        _exit(0);
    }
    waitpid(child, NULL, 0);
}

PLANTED static void *do_nothing(void *unused)
{
    return NULL;
}

/* Nearly all of its time is in the kernel, under the C library's stubs. */
PLANTED static void stubs(void)
{
    for (uint64_t end = thread_cpu_ns() + milliseconds * 1000000ULL; thread_cpu_ns() < end;) {
        pthread_t thread;
        pthread_create(&thread, NULL, do_nothing, NULL);
        pthread_join(thread, NULL);
        pid_t child = vfork(); /* NOLINT: its frame is what is being tested. */
        if (child == 0)
            _exit(0);
        waitpid(child, NULL, 0);
    }
}

static const struct {
    const char *name;
    void (*run)(void);
} cases[] = {
    {"deep", deep},     {"too_deep", too_deep},     {"hole", hole},
    {"sort", sort},     {"read_clock", read_clock}, {"in_handler", in_handler},
    {"fiber", fiber},   {"cloned", cloned},         {"on_signal_stack", on_signal_stack},
    {"forked", forked}, {"stubs", stubs},           {"deep_fiber", deep_fiber},
};

PLANTED static void *run(void *name)
{
    for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++)
        if (strcmp(name, cases[i].name) == 0)
            cases[i].run();
    return NULL;
}

/* A CASE that starts with a plus sign runs on a second thread. */
PLANTED int main(int argc, char **argv)
{
    if (argc > 2)
        milliseconds = strtol(argv[2], NULL, 10);
    puts("ready");
    fflush(stdout);
    if (argv[1][0] != '+') {
        run(argv[1]);
        return 0;
    }
    mask_alarm(SIG_BLOCK);
    pthread_t thread;
    pthread_create(&thread, NULL, run, argv[1] + 1);
    pthread_join(thread, NULL);
    return 0;
}
