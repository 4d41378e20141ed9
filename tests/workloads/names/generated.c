/* Usage: generated STEP... Plays a JIT compiler that always uses one address. The steps are
 *   run         spin in the generated code
 *   name=NAME   add a line for that code to the perf map
 *   wait        print "waiting", and wait for a line of input
 *   !COMMAND    run a shell command, with $MAP set to the map's path */
#include "../spin.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* push %rbp; mov %rsp,%rbp; mov $100000,%ecx; 1: dec %ecx; jnz 1b; pop %rbp; ret */
static const unsigned char loop[] = {0x55, 0x48, 0x89, 0xe5, 0xb9, 0xa0, 0x86, 0x01,
                                     0x00, 0xff, 0xc9, 0x75, 0xfc, 0x5d, 0xc3};

PLANTED static void run(void (*code)(void))
{
    for (uint64_t end = thread_cpu_ns() + 50000000U; thread_cpu_ns() < end;)
        code();
}

static void add_name(const char *path, const void *code, const char *name)
{
    FILE *map = fopen(path, "a");
    if (!map)
        abort();
    fprintf(map, "%lx %zx %s\n", (unsigned long)code, sizeof(loop), name);
    fclose(map);
}

static void wait_for_line(void)
{
    char line[16];
    puts("waiting");
    fflush(stdout);
    if (!fgets(line, sizeof(line), stdin))
        exit(1);
}

int main(int argc, char **argv)
{
    char path[64];
    snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
    setenv("MAP", path, 1);
    void *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, loop, sizeof(loop));
    for (char **step = argv + 1; *step; step++) {
        if (strcmp(*step, "run") == 0)
            run((void (*)(void))code);
        else if (strncmp(*step, "name=", 5) == 0)
            add_name(path, code, *step + 5);
        else if (strcmp(*step, "wait") == 0)
            wait_for_line();
        else if (system(*step + 1) != 0) /* NOLINT(cert-env33-c) */
            return 1;
    }
    return 0;
}
