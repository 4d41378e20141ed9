/* Usage: script STEP... Changes its own mappings, threads and root, a step at a time. */
#include "../spin.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <unistd.h>

#define SPIN_MS 60

static void *library;

static void *run(void *steps);

static void check(int succeeded, const char *what)
{
    if (succeeded)
        return;
    perror(what);
    exit(99);
}

PLANTED static void spin(void)
{
    spin_ms(SPIN_MS);
}

static int copy_to_memory(const char *path)
{
    int file = open(path, O_RDONLY);
    int memory = memfd_create("copy", 0);
    check(sendfile(memory, file, NULL, 1 << 30) > 0, path);
    return memory;
}

PLANTED static void *spin_and_wait(void *barrier)
{
    spin_ms(1);
    pthread_barrier_wait(barrier);
    return NULL;
}

static void start_threads(unsigned count)
{
    static pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, count + 1);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 65536);
    for (pthread_t thread; count > 0; count--)
        check(pthread_create(&thread, &attributes, spin_and_wait, &barrier) == 0, "thread");
    pthread_barrier_wait(&barrier);
}

/* Floods the kernel's side-band buffers. */
static void remap(long count)
{
    for (; count > 0; count--)
        munmap(mmap(NULL, 4096, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
}

static void hand_to_thread(char **steps, int leader_exits)
{
    pthread_t thread;
    check(pthread_create(&thread, NULL, run, steps) == 0, "thread");
    if (leader_exits)
        pthread_exit(NULL);
    pthread_join(thread, NULL);
}

static void hand_to_child(int parent_waits)
{
    if (fork() == 0)
        return;
    if (parent_waits)
        wait(NULL);
    _exit(0);
}

/* Returns whether NAME is a step that takes one argument. */
static int run_with_argument(const char *name, char **rest)
{
    if (strcmp(name, "open") == 0)
        check((library = dlopen(*rest, RTLD_NOW)) != NULL, *rest);
    else if (strcmp(name, "chroot") == 0)
        check(chroot(*rest) == 0 && chdir("/") == 0, *rest);
    else if (strcmp(name, "threads") == 0)
        start_threads(strtoul(*rest, NULL, 10));
    else if (strcmp(name, "remap") == 0)
        remap(strtol(*rest, NULL, 10));
    else if (strcmp(name, "exec") == 0)
        check(execv(*rest, rest) == 0, *rest);
    else if (strcmp(name, "exec-from-memory") == 0)
        check(fexecve(copy_to_memory(*rest), rest, environ) == 0, *rest);
    else
        return 0;
    return 1;
}

PLANTED static void *run(void *steps)
{
    for (char **step = steps; *step; step++) {
        if (run_with_argument(*step, step + 1))
            step++;
        else if (strcmp(*step, "spin") == 0)
            spin();
        else if (strcmp(*step, "work") == 0)
            ((void (*)(long))dlsym(library, "work"))(SPIN_MS);
        else if (strcmp(*step, "close") == 0)
            dlclose(library);
        else if (strcmp(*step, "pause") == 0)
            check(write(1, "paused\n", 7) == 7 && read(0, &(char){0}, 1) == 1, "pause");
        else if (strcmp(*step, "orphan") == 0)
            hand_to_child(0);
        else if (strcmp(*step, "fork") == 0)
            hand_to_child(1);
        else if (strcmp(*step, "raise") == 0)
            raise((int)strtol(*++step, NULL, 10));
        else if (strcmp(*step, "thread") == 0 || strcmp(*step, "leader-exits") == 0)
            hand_to_thread(step + 1, **step == 'l');
        else
            exit((int)strtol(*step, NULL, 10));
    }
    exit(0);
}

PLANTED int main(int argc, char **argv)
{
    run(argv + 1);
}
