/* Usage: short_processes COUNT. Runs /bin/true that many times, one after another. */
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>

int main(int argc, char **argv)
{
    char *command[] = {"/bin/true", NULL};
    for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : 0; left > 0; left--) {
        pid_t pid = 0;
        if (posix_spawn(&pid, command[0], NULL, NULL, command, NULL) != 0)
            return 1;
        waitpid(pid, NULL, 0);
    }
    return 0;
}
