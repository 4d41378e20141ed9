/* Usage: run_each PROGRAM ARGUMENTS...
 * Runs PROGRAM once with the words of each of ARGUMENTS, as a shell would, but from a small file.
 */
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define WORDS_MAX 8

int main(int argc, char **argv)
{
    for (int run = 2; run < argc; run++) {
        char *words[WORDS_MAX + 1] = {argv[1]};
        for (int i = 1; i < WORDS_MAX; i++)
            words[i] = strtok(i == 1 ? argv[run] : NULL, " ");
        if (fork() == 0)
            _exit(execv(argv[1], words));
        wait(NULL);
    }
    return 0;
}
